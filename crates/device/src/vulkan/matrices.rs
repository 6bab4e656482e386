//! Checks a program's cooperative matrices against those that the device offers. A driver gives any other a wrong result,
//! and no error.

use ash::vk::{self, ComponentTypeKHR as Component};
use spirel_run::types::{Minifloat, Scalar};
use spirel_run::{Interface, RunError};

use super::features::Enabled;
use super::instance::Adapter;
use crate::{lacks, unsupported};

/// An instruction and not the type says whether integers are signed, so each width is one type here.
const COMPONENTS: [(Component, Scalar); 14] = [
    (Component::FLOAT16, Scalar::Float(16)),
    (Component::FLOAT32, Scalar::Float(32)),
    (Component::FLOAT64, Scalar::Float(64)),
    (Component::SINT8, Scalar::Unsigned(8)),
    (Component::SINT16, Scalar::Unsigned(16)),
    (Component::SINT32, Scalar::Unsigned(32)),
    (Component::SINT64, Scalar::Unsigned(64)),
    (Component::UINT8, Scalar::Unsigned(8)),
    (Component::UINT16, Scalar::Unsigned(16)),
    (Component::UINT32, Scalar::Unsigned(32)),
    (Component::UINT64, Scalar::Unsigned(64)),
    // These are newer than `ash`.
    (Component::from_raw(1_000_141_000), Scalar::Minifloat(Minifloat::BFloat16)),
    (Component::from_raw(1_000_491_002), Scalar::Minifloat(Minifloat::E4M3)),
    (Component::from_raw(1_000_491_003), Scalar::Minifloat(Minifloat::E5M2)),
];

/// The four matrices of a product that the device offers.
fn shapes(product: &vk::CooperativeMatrixPropertiesKHR<'_>) -> [(Component, [u32; 2]); 4] {
    let (m, n, k) = (product.m_size, product.n_size, product.k_size);
    [
        (product.a_type, [m, k]),
        (product.b_type, [k, n]),
        (product.c_type, [m, n]),
        (product.result_type, [m, n]),
    ]
}

pub(super) fn check(adapter: &Adapter, enabled: &Enabled, interface: &Interface) -> Result<(), RunError> {
    // The matrices of NV's two extensions have lists of their own.
    let is_standard = |name: &&str| !name.starts_with("VK_NV_cooperative_matrix");
    if !enabled.has("cooperativeMatrix") || !enabled.extensions.iter().all(is_standard) {
        return Ok(());
    }
    let offered = Vec::from_iter(adapter.matrix_products()?.iter().flat_map(shapes));
    for (scalar, size @ [rows, columns]) in interface.types.cooperative_matrices() {
        let unsigned = if let Scalar::Signed(width) = scalar { Scalar::Unsigned(width) } else { scalar };
        if !offered.iter().any(|&(component, has)| has == size && COMPONENTS.contains(&(component, unsigned)))
        {
            return Err(lacks(format!("cooperative matrices of {rows} x {columns} {scalar}")));
        }
    }
    match (interface.local_size, adapter.subgroups.subgroup_size) {
        (Some([width, ..]), subgroup) if width % subgroup != 0 => Err(unsupported(format!(
            "cooperative matrices need whole subgroups of {subgroup}, and the workgroup is {width} wide"
        ))),
        _ => Ok(()),
    }
}
