//! How a job's invocations are grouped, and the built-in inputs that follow from that.

use spirel_core::grammar::BuiltIn;

use crate::{Cause, Interface, Job, RunError, Stage};

const MAX_WORKGROUP: u64 = 1 << 16;

pub(super) struct Grid {
    stage: Stage,
    size: [u64; 3],
    local_size: [u64; 3],
    offset: [u64; 3],
    dimensions: u32,
    pub subgroup_size: u64,
    /// How many invocations each primitive of a geometry shader has.
    instances: u64,
    patch_vertices: u64,
    has_square_quads: bool,
    /// The number of invocations, including the helpers that fill the quads at a frame's edge.
    pub invocations: u64,
    /// How many invocations a workgroup has, if it is full.
    pub group_size: usize,
}

/// Whether a built-in input follows from a job's size, and so is no part of the job.
pub(crate) fn is_derived(stage: Stage, built_in: BuiltIn) -> bool {
    let (size, local_size, offset) = ([1; 3], [1; 3], [0; 3]);
    let grid = Grid {
        stage,
        size,
        local_size,
        offset,
        dimensions: 1,
        subgroup_size: 4,
        instances: 1,
        patch_vertices: 1,
        has_square_quads: false,
        invocations: 1,
        group_size: 1,
    };
    grid.built_in(built_in, 0, 0).is_some()
}

fn unflatten(number: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [number % width, number / width % height, number / width / height]
}

impl Grid {
    pub fn new(
        interface: &Interface,
        job: &Job,
        subgroup_size: u32,
        has_square_quads: bool,
    ) -> Result<Grid, RunError> {
        let refuse = |problem: String| Err(RunError::new(Cause::BadJob, problem));
        crate::check_subgroup_size(subgroup_size, interface.least_subgroup_size)
            .map_err(|problem| RunError::new(Cause::BadJob, problem))?;
        let (stage, subgroup_size) = (interface.stage, u64::from(subgroup_size));
        let [size, local_size, offset] =
            [job.size, job.workgroup_size(interface), job.global_offset].map(|axes| axes.map(u64::from));
        let volume = |axes: [u64; 3]| axes.into_iter().fold(1, u64::saturating_mul);
        let instances = u64::from(interface.instances);
        let in_subgroups = |invocations: u64, axes| (invocations, invocations.min(subgroup_size), axes);
        let (invocations, group_size, axes) = match stage {
            _ if stage.has_workgroups() => {
                (volume(size).saturating_mul(volume(local_size)), volume(local_size), 3)
            }
            Stage::TessellationControl => {
                let points = u64::from(interface.output_vertices.unwrap_or(job.patch_vertices));
                (size[0] * points, points, 1)
            }
            Stage::Vertex | Stage::TessellationEvaluation => in_subgroups(size[0], 1),
            Stage::Geometry => in_subgroups(size[0] * instances, 1),
            Stage::Fragment => in_subgroups(volume([size[0].div_ceil(2), size[1].div_ceil(2), 4]), 2),
            _ => in_subgroups(volume(size), 3),
        };
        if size[axes..].iter().any(|&length| length != 1) {
            return refuse(format!("the size {:?} has too many dimensions for this stage", job.size));
        }
        if invocations == 0 || invocations > u32::MAX.into() || group_size > MAX_WORKGROUP {
            return refuse(format!(
                "the job has {invocations} invocations in workgroups of {group_size}, and may have 1 to {} in \
                 workgroups of up to {MAX_WORKGROUP}",
                u32::MAX
            ));
        }
        let has_square_quads = has_square_quads && local_size[..2].iter().all(|length| length % 2 == 0);
        let (dimensions, group_size) = (job.dimensions, group_size as usize);
        Ok(Grid {
            stage,
            size,
            local_size,
            offset,
            dimensions,
            subgroup_size,
            instances,
            patch_vertices: job.patch_vertices.into(),
            has_square_quads,
            invocations,
            group_size,
        })
    }

    /// An invocation's number within the job.
    #[inline]
    pub fn number(&self, group: u64, local: usize) -> u64 {
        group * self.group_size as u64 + local as u64
    }

    /// The position of the invocation `number` in a block of `size` that is filled quad by quad.
    fn in_quads(number: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
        let [x, y, z] = unflatten(number / 4, [width.div_ceil(2), height.div_ceil(2), 0]);
        [2 * x + number % 2, 2 * y + number / 2 % 2, z]
    }

    pub fn pixel(&self, group: u64, local: usize) -> [u64; 2] {
        let [x, y, _] = Self::in_quads(self.number(group, local), self.size);
        [x, y]
    }

    /// Whether a job's size counts workgroups or patches, whose invocations share their outputs.
    pub fn is_unit_a_workgroup(&self) -> bool {
        self.stage.has_workgroups() || self.stage == Stage::TessellationControl
    }

    /// The number of the vertex, patch, primitive, workgroup or ray that an invocation works on.
    pub fn unit(&self, group: u64, local: usize) -> usize {
        (if self.is_unit_a_workgroup() { group } else { self.number(group, local) / self.instances }) as usize
    }

    /// The position in its workgroup of the invocation with this local id, if there is one.
    pub fn local_index(&self, [x, y, z]: [u64; 3]) -> Option<usize> {
        let [width, height, depth] = self.local_size;
        (x < width && y < height && z < depth).then(|| ((z * height + y) * width + x) as usize)
    }

    /// An invocation's index among the values of an output. A helper outside the frame has none.
    pub fn record(&self, group: u64, local: usize) -> Option<usize> {
        if self.stage != Stage::Fragment {
            return Some(self.number(group, local) as usize);
        }
        let ([x, y], [width, height, _]) = (self.pixel(group, local), self.size);
        (x < width && y < height).then_some((y * width + x) as usize)
    }

    /// Where a pixel's centre lies in the frame, from 0 to 1 on each axis.
    pub fn position(&self, group: u64, local: usize) -> [f64; 2] {
        let pixel = self.pixel(group, local);
        [0, 1].map(|axis| (pixel[axis] as f64 + 0.5) / self.size[axis] as f64)
    }

    /// The workgroup's id, the local id and the global id.
    fn ids(&self, group: u64, local: usize) -> [[u64; 3]; 3] {
        let place = if self.has_square_quads { Self::in_quads } else { unflatten };
        let (group, local) = (unflatten(group, self.size), place(local as u64, self.local_size));
        [
            group,
            local,
            [0, 1, 2].map(|axis| self.offset[axis] + group[axis] * self.local_size[axis] + local[axis]),
        ]
    }

    /// The number of a vertex, the position of a pixel, a launch id, or a global id. In a patch or a primitive, it is
    /// the invocation's id and then the number of that.
    pub fn id(&self, group: u64, local: usize) -> [u64; 3] {
        let number = self.number(group, local);
        match self.stage {
            Stage::Fragment => {
                let [x, y] = self.pixel(group, local);
                [x, y, 0]
            }
            Stage::TessellationControl => [local as u64, group, 0],
            Stage::Geometry => [number % self.instances, number / self.instances, 0],
            stage if stage.has_workgroups() => self.ids(group, local)[2],
            _ => unflatten(number, self.size),
        }
    }

    pub fn describe(&self, group: u64, local: usize) -> String {
        let id @ [x, y, _] = self.id(group, local);
        match self.stage {
            Stage::Vertex | Stage::TessellationEvaluation => format!("vertex {x}"),
            Stage::Fragment => format!("fragment [{x}, {y}]"),
            Stage::TessellationControl => format!("invocation {x} of patch {y}"),
            Stage::Geometry => format!("invocation {x} of primitive {y}"),
            _ => format!("invocation {id:?}"),
        }
    }

    /// The components of a derived input. Every one is exact in a double.
    pub fn built_in(&self, built_in: BuiltIn, group: u64, local: usize) -> Option<[f64; 4]> {
        let one = |number: u64| [number as f64, 0.0, 0.0, 0.0];
        let three = |[x, y, z]: [u64; 3]| [x, y, z, 0].map(|number| number as f64);
        let mask = |bits: u64| three([bits & u64::from(u32::MAX), bits >> 32, 0]);
        let flatten = |[x, y, z]: [u64; 3], [width, height, _]: [u64; 3]| one((z * height + y) * width + x);
        let (subgroup, lane) = (local as u64 / self.subgroup_size, local as u64 % self.subgroup_size);
        let (own, all) = (1u64 << lane, u64::MAX >> (64 - self.subgroup_size));
        let global_size = [0, 1, 2].map(|axis| self.size[axis] * self.local_size[axis]);
        let id = |which: usize| self.ids(group, local)[which];
        Some(match built_in {
            BuiltIn::SubgroupSize if self.stage == Stage::Kernel => {
                one((self.group_size as u64 - subgroup * self.subgroup_size).min(self.subgroup_size))
            }
            BuiltIn::SubgroupSize | BuiltIn::SubgroupMaxSize => one(self.subgroup_size),
            BuiltIn::SubgroupId => one(subgroup),
            BuiltIn::SubgroupLocalInvocationId => one(lane),
            BuiltIn::NumSubgroups | BuiltIn::NumEnqueuedSubgroups => {
                one((self.group_size as u64).div_ceil(self.subgroup_size))
            }
            BuiltIn::SubgroupEqMask => mask(own),
            BuiltIn::SubgroupLtMask => mask(own - 1),
            BuiltIn::SubgroupLeMask => mask(own | (own - 1)),
            BuiltIn::SubgroupGeMask => mask(all & !(own - 1)),
            BuiltIn::SubgroupGtMask => mask(all & !(own | (own - 1))),

            BuiltIn::WorkgroupId => three(id(0)),
            BuiltIn::LocalInvocationId => three(id(1)),
            BuiltIn::GlobalInvocationId => three(id(2)),
            BuiltIn::LocalInvocationIndex => flatten(id(1), self.local_size),
            BuiltIn::GlobalLinearId => {
                flatten([0, 1, 2].map(|axis| id(2)[axis] - self.offset[axis]), global_size)
            }
            BuiltIn::NumWorkgroups => three(self.size),
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => three(self.local_size),
            BuiltIn::GlobalSize => three(global_size),
            BuiltIn::GlobalOffset => three(self.offset),
            BuiltIn::WorkDim => one(self.dimensions.into()),

            BuiltIn::VertexIndex | BuiltIn::VertexId => one(self.number(group, local)),
            BuiltIn::FragCoord => {
                let [x, y] = self.pixel(group, local).map(|at| at as f64 + 0.5);
                [x, y, Job::FRAGMENT_DEPTH, 1.0]
            }
            BuiltIn::HelperInvocation => one(self.record(group, local).is_none().into()),
            BuiltIn::FrontFacing | BuiltIn::SampleMask => one(1),
            BuiltIn::SamplePosition => [0.5; 4],
            BuiltIn::SampleId | BuiltIn::DeviceIndex => one(0),
            BuiltIn::PrimitiveId | BuiltIn::Layer | BuiltIn::ViewportIndex | BuiltIn::ViewIndex
                if self.stage == Stage::Fragment =>
            {
                one(0)
            }

            BuiltIn::InvocationId => one(self.id(group, local)[0]),
            BuiltIn::PrimitiveId if matches!(self.stage, Stage::TessellationControl | Stage::Geometry) => {
                one(self.id(group, local)[1])
            }
            BuiltIn::PatchVertices => one(self.patch_vertices),
            BuiltIn::LaunchIdKHR => three(self.id(group, local)),
            BuiltIn::LaunchSizeKHR => three(self.size),
            _ => return None,
        })
    }
}
