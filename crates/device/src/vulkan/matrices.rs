//! Checks a program's cooperative matrices against those that the device offers. A driver gives any other a wrong result,
//! and no error.

use ash::vk::{self, ComponentTypeKHR as Component};
use spirel_core::grammar::CooperativeMatrixUse as Use;
use spirel_run::types::{MatrixProduct, Minifloat, Scalar};
use spirel_run::{Program, RunError};

use super::features::Enabled;
use super::instance::Adapter;
use crate::{lacks, unsupported};

const COMPONENTS: [(Component, Scalar); 14] = [
    (Component::FLOAT16, Scalar::Float(16)),
    (Component::FLOAT32, Scalar::Float(32)),
    (Component::FLOAT64, Scalar::Float(64)),
    (Component::SINT8, Scalar::Signed(8)),
    (Component::SINT16, Scalar::Signed(16)),
    (Component::SINT32, Scalar::Signed(32)),
    (Component::SINT64, Scalar::Signed(64)),
    (Component::UINT8, Scalar::Unsigned(8)),
    (Component::UINT16, Scalar::Unsigned(16)),
    (Component::UINT32, Scalar::Unsigned(32)),
    (Component::UINT64, Scalar::Unsigned(64)),
    // These are newer than `ash`.
    (Component::from_raw(1_000_141_000), Scalar::Minifloat(Minifloat::BFloat16)),
    (Component::from_raw(1_000_491_002), Scalar::Minifloat(Minifloat::E4M3)),
    (Component::from_raw(1_000_491_003), Scalar::Minifloat(Minifloat::E5M2)),
];

/// A product that the device offers, if it is among a subgroup and of known types.
fn product(offer: &vk::CooperativeMatrixPropertiesKHR<'_>) -> Option<MatrixProduct> {
    let [a, b, c, result] = [offer.a_type, offer.b_type, offer.c_type, offer.result_type]
        .map(|component| COMPONENTS.iter().find(|row| row.0 == component).map(|row| row.1));
    (offer.scope == vk::ScopeKHR::SUBGROUP).then_some(MatrixProduct {
        size: [offer.m_size, offer.n_size, offer.k_size],
        scalars: [a?, b?, c?, result?],
        saturates: offer.saturating_accumulation == vk::TRUE,
    })
}

/// An instruction and not a matrix's type says whether integers are signed.
fn signless(scalar: Scalar) -> Scalar {
    if let Scalar::Signed(width) = scalar { Scalar::Unsigned(width) } else { scalar }
}

fn matrices(product: &MatrixProduct) -> [(Scalar, [u32; 2], Use); 4] {
    let ([m, n, k], [a, b, c, result]) = (product.size, product.scalars.map(signless));
    let sum = Use::MatrixAccumulatorKHR;
    [(a, [m, k], Use::MatrixAKHR), (b, [k, n], Use::MatrixBKHR), (c, [m, n], sum), (result, [m, n], sum)]
}

pub(super) fn check(adapter: &Adapter, enabled: &Enabled, program: &Program) -> Result<(), RunError> {
    // The matrices of NV's two extensions have lists of their own.
    let is_standard = |name: &&str| !name.starts_with("VK_NV_cooperative_matrix");
    if !enabled.has("cooperativeMatrix") || !enabled.extensions.iter().all(is_standard) {
        return Ok(());
    }
    let (offered, interface) =
        (Vec::from_iter(adapter.matrix_products()?.iter().filter_map(product)), program.interface());
    for (scalar, size @ [rows, columns], usage) in interface.types.cooperative_matrices() {
        if !offered.iter().flat_map(matrices).any(|matrix| matrix == (signless(scalar), size, usage)) {
            return Err(lacks(format!("cooperative matrices of {rows} x {columns} {scalar} as {usage}")));
        }
    }
    if let Some(missing) = program.matrix_products().find(|product| !offered.contains(product)) {
        let MatrixProduct { size: [m, n, k], scalars: [a, b, c, result], saturates } = missing;
        let product = if saturates { "saturating product" } else { "product" };
        return Err(lacks(format!("the {m} x {n} x {k} {product} of matrices {result} = {a} * {b} + {c}")));
    }
    match (interface.local_size, adapter.subgroups.subgroup_size) {
        (Some([width, ..]), subgroup) if width % subgroup != 0 => Err(unsupported(format!(
            "cooperative matrices need whole subgroups of {subgroup}, and the workgroup is {width} wide"
        ))),
        _ => Ok(()),
    }
}
