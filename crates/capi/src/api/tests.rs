use std::ffi::CStr;
use std::ptr::{null, null_mut};

use super::spirel_status::*;
use super::*;

const SCALE: &str = include_str!("../../../spirel/examples/scale.spvasm");

/// A copy of all that a result lends.
#[derive(Debug)]
struct Copied {
    status: spirel_status,
    words: Vec<u32>,
    text: String,
    /// The code, message and line of each.
    diagnostics: Vec<(String, String, usize)>,
}

fn take(result: *mut spirel_result) -> Copied {
    // SAFETY: each test hands over a fresh result.
    unsafe {
        let text =
            |text: *const _| crate::boundary::optional_string("", text).unwrap().unwrap_or("").to_owned();
        let mut count = 7;
        let words = spirel_result_words(result, &mut count);
        let diagnostics = (0..).map_while(|index| spirel_result_diagnostic(result, index).as_ref());
        let copied = Copied {
            status: spirel_result_status(result),
            words: crate::boundary::slice("", words, count).unwrap().into(),
            text: text(spirel_result_text(result, null_mut())),
            diagnostics: diagnostics.map(|it| (text(it.code), text(it.message), it.line)).collect(),
        };
        spirel_free(result.cast());
        copied
    }
}

/// Calls a function of the API, and copies its result.
macro_rules! call {
    ($call:expr) => {
        // SAFETY: the tests pass only null pointers and valid ones.
        take(unsafe { $call })
    };
}

fn assemble(text: &str) -> Copied {
    call!(spirel_assemble(text.as_ptr().cast(), text.len(), c"vulkan1.1".as_ptr(), 0))
}

/// A handle that is freed at the end of its scope.
struct Owned<T>(*mut T);

// SAFETY: that handles can be shared is what the API promises.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: it has one owner.
        unsafe { spirel_free(self.0.cast()) }
    }
}

fn optimizer(arguments: &[&CStr]) -> (Copied, Owned<spirel_optimizer>) {
    let (arguments, mut handle) =
        (arguments.iter().map(|it| it.as_ptr()).collect::<Vec<_>>(), std::ptr::dangling_mut());
    (call!(spirel_optimizer_new(arguments.as_ptr(), arguments.len(), &mut handle)), Owned(handle))
}

#[test]
fn each_wrong_argument_is_an_error_that_names_it() {
    let (words, (_, handle)) = (assemble(SCALE).words, optimizer(&[]));
    let (start, count, mut unset) = (words.as_ptr(), words.len(), null_mut());
    let nowhere = spirel_module { name: null(), words: null(), count: 9 };
    for (result, cause) in [
        (call!(spirel_assemble(null(), 1, null(), 0)), "`text` is null"),
        (call!(spirel_assemble(null(), 0, c"vulkan9".as_ptr(), 0)), "`vulkan9`"),
        (call!(spirel_assemble(null(), 0, c"\xff".as_ptr(), 0)), "not UTF-8"),
        (call!(spirel_disassemble(null(), 5, 0)), "`words` is null"),
        (call!(spirel_disassemble(start.byte_add(1), 5, 0)), "not aligned"),
        (call!(spirel_disassemble(start, usize::MAX, 0)), "larger than memory"),
        (call!(spirel_validate(start, count, null(), 1 << 31)), "unknown bits 0x80000000"),
        (call!(spirel_link(null(), 0, null(), 0)), "no module"),
        (call!(spirel_link(&nowhere, 1, null(), 0)), "`words` is null"),
        (call!(spirel_needs(null(), 5, null())), "`words` is null"),
        (call!(spirel_compile(null(), 5, null(), 0)), "`ir` is null"),
        (call!(spirel_optimizer_new(null(), 0, null_mut())), "`optimizer` is null"),
        (call!(spirel_optimizer_new(&null(), 1, &mut unset)), "is null"),
        (call!(spirel_optimize(null(), start, count)), "`optimizer` is null"),
        (call!(spirel_specializer_new(handle.0, start, count, null_mut())), "`specializer` is null"),
        (call!(spirel_specialize(handle.0.cast(), null(), 0)), "another type"),
        (call!(spirel_result_render(null(), SPIREL_FORMAT_JSON)), "`result` is null"),
        (call!(spirel_result_render(null(), 3)), "no SPIREL_FORMAT"),
        (optimizer(&[c"--no-such-pass"]).0, "names no pass"),
    ] {
        assert!(
            result.status == SPIREL_ERROR_ARGUMENT && result.diagnostics[0].1.contains(cause),
            "{result:?}"
        );
    }
    assert!(optimizer(&[c"-O3"]).1.0.is_null());
    assert_eq!(take(null_mut()).status, SPIREL_ERROR_ARGUMENT);
}

#[test]
fn damaged_words_are_an_error_of_the_input() {
    let (words, (_, handle)) = (assemble(SCALE).words, optimizer(&[c"-O", c"--skip-validation"]));
    for count in [0, 3, 6] {
        let module = spirel_module { name: null(), words: words.as_ptr(), count };
        for result in [
            call!(spirel_disassemble(module.words, count, 0)),
            call!(spirel_validate(module.words, count, null(), 0)),
            call!(spirel_optimize(handle.0, module.words, count)),
            call!(spirel_needs(module.words, count, null())),
            call!(spirel_link(&module, 1, null(), 0)),
        ] {
            assert!(result.status == SPIREL_ERROR_INPUT && result.words.is_empty(), "{result:?}");
        }
    }
}

#[test]
fn diagnostics_know_their_lines() {
    assert_eq!(assemble("OpCapability Shader\nOpFoo").diagnostics[0].2, 2);
    let words = assemble(&SCALE.replace("OpFMul", "OpIMul")).words;
    // SAFETY: the words are valid for their length.
    let verdict = Owned(unsafe { spirel_validate(words.as_ptr(), words.len(), null(), 0) });
    let text = call!(spirel_result_render(verdict.0, SPIREL_FORMAT_HUMAN)).text;
    assert!(text.contains("error[wrong-type]") && text.contains("= OpIMul %float"), "{text}");
    let (made, _) = optimizer(&[c"--loop-peeling-threshold=1"]);
    assert!(made.status == SPIREL_OK && made.diagnostics[0].1.contains("no effect"), "{made:?}");
}

#[test]
fn threads_share_an_optimizer_and_keep_their_own_reports() {
    let (words, (_, handle)) = (assemble(SCALE).words, optimizer(&[c"-O", c"--print-all"]));
    let (handle, words) = (&handle, &words);
    let optimize = move || call!(spirel_optimize(handle.0, words.as_ptr(), words.len()));
    let alone = optimize();
    assert!(alone.words.len() < words.len() && alone.text.starts_with("; IR after load"), "{alone:?}");
    std::thread::scope(|scope| {
        for result in [(); 8].map(|()| scope.spawn(optimize)).map(|thread| thread.join().unwrap()) {
            assert_eq!((&result.words, &result.text), (&alone.words, &alone.text));
        }
    });
}

#[test]
fn kernels_are_compiled_and_linked() {
    let compile = |body: &str| {
        let ir = format!("target triple = \"spirv64\"\n{body}");
        call!(spirel_compile(ir.as_ptr().cast(), ir.len(), null(), SPIREL_COMPILE_OPTIMIZE)).words
    };
    let parts = [
        compile(
            "declare spir_func void @f()\ndefine spir_kernel void @k() {\ncall spir_func void @f()\nret void\n}",
        ),
        compile("define spir_func void @f() {\nret void\n}"),
    ];
    let modules =
        parts.each_ref().map(|it| spirel_module { name: null(), words: it.as_ptr(), count: it.len() });
    assert_eq!(call!(spirel_link(modules.as_ptr(), 1, null(), 0)).status, SPIREL_ERROR_INPUT);
    let linked = call!(spirel_link(modules.as_ptr(), 2, null(), 0)).words;
    assert!(call!(spirel_needs(linked.as_ptr(), linked.len(), null())).text.contains("\"Kernel\""));
    assert_eq!(
        call!(spirel_needs(linked.as_ptr(), linked.len(), c"vulkan1.3".as_ptr())).status,
        SPIREL_ERROR_INPUT
    );
}

#[test]
fn a_variant_is_chosen_by_name_or_id_and_reflected() {
    let (words, (_, optimizer), mut handle) = (assemble(SCALE).words, optimizer(&[c"-O"]), null_mut());
    call!(spirel_specializer_new(optimizer.0, words.as_ptr(), words.len(), &mut handle));
    let (specializer, bits) = (Owned(handle), 2.5_f32.to_bits().into());
    drop(optimizer);
    let variant = |name, id| call!(spirel_specialize(specializer.0, &spirel_constant { name, id, bits }, 1));
    let frozen = variant(c"SCALE".as_ptr(), 99).words;
    assert!(
        call!(spirel_disassemble(frozen.as_ptr(), frozen.len(), 0)).text.contains("OpConstant %float 2.5")
    );
    assert_eq!(variant(null(), 0).words, frozen);
    assert_eq!(variant(c"SIZE".as_ptr(), 0).status, SPIREL_ERROR_ARGUMENT);

    let module = spirel_module { name: null(), words: words.as_ptr(), count: words.len() };
    assert!(call!(spirel_reflect(&module, 1, c"main".as_ptr())).text.contains("\"SCALE\""));
    assert_eq!(call!(spirel_reflect(&module, 1, c"other".as_ptr())).status, SPIREL_ERROR_ARGUMENT);
}
