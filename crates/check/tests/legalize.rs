//! A module that stays illegal is refused, with the resource and the reason.

use spirel_check::validated::{self, OptimizeError};
use spirel_core::binary::Binary;
use spirel_opt::Options;
use spirel_testing::source::Source;

const SECOND: &str = "OpDecorate %second DescriptorSet 1
    OpDecorate %second Binding 7
    OpName %second \"second\"
    OpName %texture \"first\"
    %second = OpVariable %ptr_UniformConstant_Image UniformConstant";
const FETCH: &str =
    "%texel = OpImageFetch %v4float %image %null_v2int Lod %int_0\nOpStore %out_v4float %texel";

fn legalize(short: &str, flags: &str, rules: spirel_val::Options) -> Result<(), String> {
    let words = Source::new(short).words;
    let passes = flags.split(' ').map(|flag| flag.parse().unwrap()).collect();
    let options = Options { passes, ..Options::default() };
    match validated::optimize(&Binary::parse(&words).unwrap(), &options, &rules, &mut ()) {
        Ok(_) => Ok(()),
        Err(OptimizeError::Input(errors)) => Err(errors[0].message().into()),
        Err(OptimizeError::Output(_, errors)) => panic!("{errors:?}"),
    }
}

#[track_caller]
fn assert_refused(short: &str, flags: &str, reason: &str) {
    let said = legalize(short, flags, Default::default()).unwrap_err();
    assert!(said.starts_with("the shader cannot be made legal: ") && said.contains(reason), "{said}");
}

#[test]
fn a_choice_between_two_textures() {
    let short = format!(
        "{SECOND}
        %local = OpVariable %ptr_Function_Image Function
        %one = OpLoad %Image %texture
        OpStore %local %one
        OpSelectionMerge %join None
        OpBranchConditional %c %assign %join
        %assign = OpLabel
        %two = OpLoad %Image %second
        OpStore %local %two
        OpBranch %join
        %join = OpLabel
        %image = OpLoad %Image %local
        {FETCH}"
    );
    for resource in ["`first` (set 0, binding 2)", "`second` (set 1, binding 7)", "decided only at run time"]
    {
        assert_refused(&short, "--legalize-hlsl", resource);
    }
    assert_refused(&short, "--legalize-hlsl --strip-debug", "(set 1, binding 7)");
}

#[test]
fn a_local_array_of_textures_with_a_variable_index() {
    let short = format!(
        "{SECOND}
        OpName %both \"both\"
        %both = OpVariable %ptr_Function_arr2_Image Function
        %one = OpLoad %Image %texture
        %two = OpLoad %Image %second
        %pair = OpCompositeConstruct %arr2_Image %one %two
        OpStore %both %pair
        %at = OpAccessChain %ptr_Function_Image %both %x
        %image = OpLoad %Image %at
        {FETCH}"
    );
    assert_refused(
        &short,
        "--legalize-hlsl",
        "is kept in the array `both`, which has an index that is not constant",
    );
}

#[test]
fn a_texture_that_is_never_assigned() {
    let short =
        format!("%local = OpVariable %ptr_Function_Image Function\n%image = OpLoad %Image %local\n{FETCH}");
    assert_refused(&short, "--legalize-hlsl", "an OpImageFetch uses a resource that was never assigned");
}

#[test]
fn a_variable_offset_unless_the_device_takes_one() {
    let short = "OpCapability ImageGatherExtended
        OpName %texture \"first\"
        %image = OpLoad %Image %texture
        %by = OpCompositeConstruct %v2int %x %y
        %texel = OpImageFetch %v4float %image %null_v2int Lod|Offset %int_0 %by
        OpStore %out_v4float %texel";
    assert_refused(
        short,
        "--legalize-hlsl",
        "`first` (set 0, binding 2) is read with a texel offset that is not constant",
    );
    let rules = spirel_val::Options { allow_offset_texture_operand: true, ..Default::default() };
    assert_eq!(legalize(short, "--legalize-hlsl", rules), Ok(()));
}

#[test]
fn an_interpolant_that_is_computed() {
    let short = "OpCapability InterpolationFunction
        OpDecorate %in Location 0
        OpName %in \"uv\"
        %in = OpVariable %ptr_Input_float Input
        %value = OpLoad %float %in
        %squared = OpFMul %float %value %value
        %r = OpExtInst %float %glsl InterpolateAtCentroid %squared
        OpStore %out_float %r";
    let words = Source::new(short).words;
    let error =
        spirel_opt::check_legal(&Binary::parse(&words).unwrap(), &Options::default(), false).unwrap_err();
    assert!(error.message().ends_with("not an input itself, but computed from `uv`"), "{error}");
}

#[test]
fn a_struct_of_resources_unless_a_later_step_splits_it() {
    let short = format!(
        "OpDecorate %group DescriptorSet 0
        OpDecorate %group Binding 4
        OpName %group \"group\"
        %Group = OpTypeStruct %Image
        %group = OpVariable %ptr_UniformConstant_Group UniformConstant
        %at = OpAccessChain %ptr_UniformConstant_Image %group %int_0
        %image = OpLoad %Image %at
        {FETCH}"
    );
    assert_refused(&short, "--legalize-hlsl", "`group` (set 0, binding 4) is a struct of resources");
    assert_eq!(
        legalize(&short, "--legalize-hlsl --descriptor-composite-scalar-replacement", Default::default()),
        Ok(())
    );
}
