//! The declarations of variables and functions, with their linkage.

use spirel_core::Result;
use spirel_core::grammar::{Decoration, Extension, FunctionControl, LinkageType, Op, StorageClass};
use spirel_ir::Id;

use super::Importer;
use super::structors::STRUCTOR_PREFIX;
use crate::builder::string;
use crate::model::{Attribute, Function, Linkage, TypeData, Value, ValueKind, Variable, unsupported};

/// The attributes of code that SPIR-V has no form for.
const REFUSED: [(Attribute, &str); 3] = [
    (Attribute::NAKED, "a `naked` function"),
    (Attribute::RETURNS_TWICE, "a function that returns twice"),
    (Attribute::PROLOGUE, "a function with a `prologue`"),
];

/// The initialiser of a variable that this module defines. Only a constant can be copied from another module.
fn own_initializer(variable: &Variable) -> Option<Value> {
    variable.initializer.filter(|_| variable.linkage != Linkage::Borrowed || variable.is_constant)
}

impl Importer<'_, '_> {
    /// Declares a variable or function at its first use.
    pub(super) fn symbol(&mut self, value: Value) -> Result<Id> {
        let source = self.source;
        if !self.values[value.index()].is_some() {
            let declared = match source[value].kind {
                ValueKind::Variable(index) => self.declare_variable(&source.variables[index]),
                ValueKind::Function(index) => self.declare_function(&source.functions[index]),
                _ => Err(unsupported("an indirect call")),
            };
            self.values[value.index()] = declared.map_err(|error| source.locate(value, error))?;
            self.describe_symbol(value, self.values[value.index()]);
            self.pending.push_back(value);
        }
        Ok(self.values[value.index()])
    }

    pub(super) fn address_space(&self, variable: &Variable) -> u32 {
        self.source.types.address_space(self.source[variable.value].ty).unwrap_or(0)
    }

    pub(super) fn is_private(&self, variable: &Variable) -> bool {
        matches!(self.storage_class(self.address_space(variable)), Ok(StorageClass::Function))
    }

    fn declare_variable(&mut self, variable: &Variable) -> Result<Id> {
        let types = &self.source.types;
        let class = match self.storage_class(self.address_space(variable))? {
            StorageClass::Generic => StorageClass::CrossWorkgroup,
            class => class,
        };
        if variable.is_thread_local && !variable.is_constant {
            return Err(unsupported("a `thread_local` variable"));
        }
        let content = match types[variable.content] {
            TypeData::Other("opaque") => self.b.int_type(8),
            _ => self.member_type(variable.content)?,
        };
        let storage = self.b.storage_type(content);
        let id = self.b.global(class, storage, None);
        if variable.is_constant && !variable.is_set_outside && variable.linkage != Linkage::Weak {
            self.b.decorate(id, Decoration::Constant, []);
        }
        let natural = self.b.layout(content).align as u32;
        self.align(id, if variable.align == 0 { natural } else { variable.align });
        // A variable has one address and one value in all modules, so none can have a copy of its own.
        let linkage =
            if variable.linkage == Linkage::Discardable { Linkage::Shared } else { variable.linkage };
        self.link(id, &variable.name, linkage, own_initializer(variable).is_some());
        self.decorate_symbol(variable.value, id)?;
        Ok(id)
    }

    pub(super) fn initialize(&mut self, variable: &Variable) -> Result<()> {
        let Some(value) = own_initializer(variable) else { return Ok(()) };
        let id = self.values[variable.value.index()];
        let class = self.b.class_of(id);
        if class != StorageClass::Workgroup {
            let initializer = self.initializer(value)?;
            self.b.rewrite(id, Op::Variable, &[class.0.into(), initializer.into()]);
        } else if self.source[value].kind != ValueKind::Undef {
            return Err(unsupported("an initialiser of local memory"));
        }
        Ok(())
    }

    pub(super) fn align(&mut self, id: Id, bytes: u32) {
        if bytes > 1 {
            self.b.decorate(id, Decoration::Alignment, [bytes.into()]);
        }
    }

    fn declare_function(&mut self, function: &Function) -> Result<Id> {
        let (result, _, variadic) = self.source.types.signature(function.signature)?;
        let has_body = !function.blocks.is_empty();
        if variadic && has_body {
            return Err(unsupported("a function with variable arguments"));
        }
        if let Some((_, what)) = REFUSED.iter().find(|row| function.attributes.has(row.0)) {
            return Err(unsupported(what));
        }
        // At -O0 every function is `noinline`, which says nothing of what a driver should do.
        let is_unoptimized = function.attributes.has(Attribute::NO_OPTIMIZE);
        // Clang moves a kernel's body into such a function, and asks for it to be inlined except at -O0.
        // Left out of line, it can crash the vectoriser of Intel's runtime.
        let is_kernel_body = is_unoptimized && function.name.starts_with("__clang_ocl_kern_imp_");
        let control = if function.linkage == Linkage::Weak && has_body && !function.is_kernel {
            // The linker may replace it.
            FunctionControl::DontInline
        } else if function.attributes.has(Attribute::ALWAYS_INLINE)
            || is_kernel_body
            || self.is_adapted(function)
        {
            FunctionControl::Inline
        } else if function.attributes.has(Attribute::NO_INLINE) && !is_unoptimized && !function.is_kernel {
            FunctionControl::DontInline
        } else {
            FunctionControl::None
        };
        // The function's type is known only when those of its parameters are final.
        let result = self.ty(result)?;
        let unknown = self.b.void();
        let id = self.b.create(Op::Function, result, &[control.0.into(), unknown.into()]);
        let is_structor = function.linkage == Linkage::Internal && function.name.starts_with(STRUCTOR_PREFIX);
        if !(function.is_kernel && has_body || is_structor) {
            self.link(id, &function.name, function.linkage, has_body);
        }
        self.decorate_symbol(function.value, id)?;
        Ok(id)
    }

    pub(super) fn link(&mut self, id: Id, name: &str, linkage: Linkage, is_defined: bool) {
        if name.is_empty() {
            return;
        }
        let allows = |extension| self.b.target.allows(extension);
        let (kind, mark) = match linkage {
            _ if !is_defined => (LinkageType::Import, ""),
            Linkage::External => (LinkageType::Export, ""),
            Linkage::Discardable | Linkage::Shared if allows(Extension::SPV_KHR_linkonce_odr) => {
                (LinkageType::LinkOnceODR, "")
            }
            Linkage::Weak if allows(Extension::SPV_AMD_weak_linkage) => (LinkageType::WeakAMD, ""),
            Linkage::Shared | Linkage::Weak => (LinkageType::Export, spirel_link::WEAK),
            Linkage::Discardable | Linkage::Borrowed | Linkage::Internal => return self.b.set_name(id, name),
        };
        self.b.set_name(id, &format!("{mark}{name}"));
        self.b.decorate(id, Decoration::LinkageAttributes, string(name).chain([kind.0.into()]));
    }

    /// The import whose calls the linker turns into the end of the invocation.
    pub(super) fn trap_function(&mut self) -> Id {
        if !self.origins.trap.is_some() {
            let void = self.b.void();
            let id = self.b.create(Op::Function, void, &[FunctionControl::None.0.into(), void.into()]);
            self.link(id, spirel_link::TRAP, Linkage::External, false);
            self.b.module.functions.push(spirel_ir::Function { id, ..Default::default() });
            self.origins.trap = id;
        }
        self.origins.trap
    }
}
