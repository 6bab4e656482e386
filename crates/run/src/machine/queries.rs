//! Ray queries, which traverse the job's scripted hits in order.
//!
//! A hit is passed over if it lies outside the ray's interval, or if the ray's flags or mask cull it. An opaque triangle
//! is committed at once. Any other hit becomes a candidate for the shader to decide on.

use spirel_core::grammar::{Glsl, Op, RayFlags};
use spirel_core::scalar::{Operation, ScalarType, Shape, Value, evaluate};

use super::subgroup::Subgroup;
use super::{Faulty, Machine, fault};
use crate::arithmetic::mixed::SumOfProducts;
use crate::code::{Slot, Span};
use crate::job::Hit;
use crate::types::Scalar;
use crate::{Cause, Cell, ErrorBound};

/// What starting a query counts for, so that the limit on steps also bounds their memory.
const STEPS_PER_QUERY: u64 = 32;

/// A query variable holds a position in the machine's list of these.
#[derive(Clone, Copy)]
pub(super) struct Query {
    flags: Cell,
    mask: u8,
    origin: [Cell; 3],
    direction: [Cell; 3],
    t_min: Cell,
    /// Committing a hit moves this to its distance.
    t_max: Cell,
    /// How many of the hits have been visited.
    visited: usize,
    candidate: Option<usize>,
    committed: Option<usize>,
}

fn float(x: f32) -> Cell {
    Cell::exact(x.to_bits().into())
}

fn word(number: impl Into<u64>) -> Vec<Cell> {
    vec![Cell::exact(number.into())]
}

type Getter = fn(&Query, &Hit, &Machine<'_>) -> Vec<Cell>;

/// How to answer a question about a candidate or a committed hit.
fn getter(op: Op) -> Option<Getter> {
    Some(match op {
        Op::RayQueryGetIntersectionTKHR => |_, hit, _| vec![float(hit.t)],
        Op::RayQueryGetIntersectionInstanceCustomIndexKHR => |_, hit, _| word(hit.custom_index),
        Op::RayQueryGetIntersectionInstanceIdKHR => |_, hit, _| word(hit.instance),
        Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => {
            |_, hit, _| word(hit.record_offset)
        }
        Op::RayQueryGetIntersectionGeometryIndexKHR => |_, hit, _| word(hit.geometry),
        Op::RayQueryGetIntersectionPrimitiveIndexKHR => |_, hit, _| word(hit.primitive),
        Op::RayQueryGetIntersectionBarycentricsKHR => |_, hit, _| hit.barycentrics.map(float).into(),
        Op::RayQueryGetIntersectionFrontFaceKHR => |_, hit, _| word(hit.front_face),
        Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR => |query, hit, _| word(query.is_opaque(hit)),
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => {
            |_, hit, _| floats(hit.vertices.as_flattened())
        }
        Op::RayQueryGetIntersectionObjectToWorldKHR => |_, hit, _| floats(hit.object_to_world.as_flattened()),
        Op::RayQueryGetIntersectionWorldToObjectKHR => {
            |_, hit, _| floats(world_to_object(hit).as_flattened())
        }
        Op::RayQueryGetIntersectionObjectRayOriginKHR => {
            |query, hit, machine| machine.in_object(hit, query.origin, 1.0)
        }
        Op::RayQueryGetIntersectionObjectRayDirectionKHR => {
            |query, hit, machine| machine.in_object(hit, query.direction, 0.0)
        }
        _ => return None,
    })
}

/// Whether `op` is an instruction on ray queries that is modelled.
pub(crate) fn is_ray_query(op: Op) -> bool {
    getter(op).is_some()
        || (Op::RayQueryInitializeKHR..=Op::RayQueryGetIntersectionTypeKHR).contains(&op)
        || matches!(
            op,
            Op::RayQueryGetRayTMinKHR
                | Op::RayQueryGetRayFlagsKHR
                | Op::RayQueryGetWorldRayOriginKHR
                | Op::RayQueryGetWorldRayDirectionKHR
        )
}

fn floats(numbers: &[f32]) -> Vec<Cell> {
    numbers.iter().copied().map(float).collect()
}

fn world_to_object(hit: &Hit) -> [[f32; 3]; 4] {
    let shape = Shape { scalar: ScalarType::Float(32), rows: 4, columns: 4 };
    let affine = Value::from_fn(shape, |at| {
        let last_row = if at == 15 { 1.0f32 } else { 0.0 };
        hit.object_to_world[at / 4].get(at % 4).unwrap_or(&last_row).to_bits().into()
    });
    let inverse = evaluate(Operation::Glsl(Glsl::MatrixInverse), shape, &[affine]);
    let element = |at: usize| inverse.map_or(f32::NAN, |inverse| f32::from_bits(inverse.lanes[at] as u32));
    [0, 1, 2, 3].map(|column| [0, 1, 2].map(|row| element(4 * column + row)))
}

impl Query {
    fn has(&self, flags: RayFlags) -> bool {
        RayFlags(self.flags.bits as u32).intersects(flags)
    }

    fn is_opaque(&self, hit: &Hit) -> bool {
        self.has(RayFlags::OpaqueKHR) || hit.opaque && !self.has(RayFlags::NoOpaqueKHR)
    }

    fn culls(&self, hit: &Hit) -> bool {
        let by_kind = match (hit.procedural, hit.front_face) {
            (true, _) => RayFlags::SkipAABBsKHR,
            (false, true) => RayFlags::SkipTrianglesKHR | RayFlags::CullFrontFacingTrianglesKHR,
            (false, false) => RayFlags::SkipTrianglesKHR | RayFlags::CullBackFacingTrianglesKHR,
        };
        let by_opacity =
            if self.is_opaque(hit) { RayFlags::CullOpaqueKHR } else { RayFlags::CullNoOpaqueKHR };
        self.has(by_kind | by_opacity) || self.mask & hit.mask == 0
    }

    fn commit(&mut self, hit: usize, t: Cell) {
        (self.committed, self.t_max) = (Some(hit), t);
        if self.has(RayFlags::TerminateOnFirstHitKHR) {
            self.visited = usize::MAX;
        }
    }
}

impl Machine<'_> {
    pub(super) fn ray_query(
        &mut self,
        subgroup: &mut Subgroup,
        op: Op,
        pointer: Slot,
        operands: &[Span],
        result: Span,
    ) -> Faulty {
        let operand = |at: usize| operands.get(at).copied().unwrap_or_default();
        for lane in subgroup.active {
            let place = self.resolve(subgroup, pointer, lane, 8)?;
            let cell = |at: usize, component: u32| subgroup[(operand(at).lane(component), lane)];
            if op == Op::RayQueryInitializeKHR {
                self.write(subgroup, place, 8, Cell::exact(self.queries.len() as u64))?;
                let [origin, direction] = [3, 5].map(|at| [0, 1, 2].map(|axis| cell(at, axis)));
                let [flags, mask, t_min, t_max] = [1, 2, 4, 6].map(|at| cell(at, 0));
                self.outcome.tipped |= flags.error_bound.max(mask.error_bound) != ErrorBound::EXACT;
                let mask = mask.bits as u8;
                self.queries.push(Query {
                    flags,
                    mask,
                    origin,
                    direction,
                    t_min,
                    t_max,
                    visited: 0,
                    candidate: None,
                    committed: None,
                });
                self.outcome.steps += STEPS_PER_QUERY;
                continue;
            }
            let handle = self.read(subgroup, place, 8)?;
            let Some(mut query) = self
                .queries
                .get(handle.bits as usize)
                .copied()
                .filter(|_| handle.error_bound == ErrorBound::EXACT)
            else {
                return fault(Cause::UndefinedBehavior, lane, "a ray query is used before it is initialised");
            };
            let cells = self.step_query(&mut query, op, cell(0, 0));
            self.queries[handle.bits as usize] = query;
            result.slots().zip(0..).for_each(|(slot, at)| {
                subgroup[(slot, lane)] = cells.get(at).copied().unwrap_or(Cell::UNDEFINED)
            });
        }
        Ok(())
    }

    /// Gives the result of `op`, which is empty if there is none or it is undefined.
    fn step_query(&mut self, query: &mut Query, op: Op, operand: Cell) -> Vec<Cell> {
        let hits = &self.job.hits;
        let is_committed = operand.bits != 0;
        let asked = if is_committed { query.committed } else { query.candidate }.map(|at| &hits[at]);
        match (op, query.candidate) {
            (Op::RayQueryProceedKHR, _) => return word(self.proceed(query)),
            (Op::RayQueryTerminateKHR, _) => query.visited = usize::MAX,
            (Op::RayQueryConfirmIntersectionKHR, Some(at)) => query.commit(at, float(hits[at].t)),
            (Op::RayQueryGenerateIntersectionKHR, Some(at)) => query.commit(at, operand),
            (Op::RayQueryGetRayTMinKHR, _) => return vec![query.t_min],
            (Op::RayQueryGetRayFlagsKHR, _) => return vec![query.flags],
            (Op::RayQueryGetWorldRayOriginKHR, _) => return query.origin.into(),
            (Op::RayQueryGetWorldRayDirectionKHR, _) => return query.direction.into(),
            (Op::RayQueryGetIntersectionTypeKHR, _) if is_committed => {
                return word(asked.map_or(0, |hit| 1 + u8::from(hit.procedural)));
            }
            (Op::RayQueryGetIntersectionTypeKHR, Some(at)) => return word(hits[at].procedural),
            (Op::RayQueryGetIntersectionTKHR, _) if is_committed => return vec![query.t_max],
            _ => return getter(op).zip(asked).map(|(get, hit)| get(query, hit, self)).unwrap_or_default(),
        }
        Vec::new()
    }

    /// Goes on to the next candidate, and says whether there is one.
    fn proceed(&mut self, query: &mut Query) -> bool {
        query.candidate = None;
        while let Some(hit) = self.job.hits.get(query.visited) {
            let at = query.visited;
            query.visited += 1;
            self.outcome.steps += 1;
            if query.culls(hit) || !self.is_between(float(hit.t), query.t_min, query.t_max) {
                continue;
            } else if hit.procedural || !query.is_opaque(hit) {
                query.candidate = Some(at);
                return true;
            }
            query.commit(at, float(hit.t));
        }
        false
    }

    /// Whether a distance lies in an interval. If rounding could change that, the job is tipped.
    pub(super) fn is_between(&mut self, t: Cell, least: Cell, greatest: Cell) -> bool {
        for end in [least, greatest] {
            let doubt = t.error_bound.distance() + end.error_bound.distance();
            self.outcome.tipped |=
                doubt > 0.0 && (doubt.is_infinite() || (t.float(32) - end.float(32)).abs() <= doubt);
        }
        (least.float(32)..=greatest.float(32)).contains(&t.float(32))
    }

    /// A point, if `w` is 1, or a direction, in the space of a hit's object.
    fn in_object(&self, hit: &Hit, vector: [Cell; 3], w: f32) -> Vec<Cell> {
        let (columns, scalar) = (world_to_object(hit), Scalar::Float(32));
        let types = SumOfProducts { operands: [scalar; 3], result: scalar, saturates: false };
        let row = |row: usize| {
            let pairs = columns.iter().zip(vector).map(|(column, cell)| [float(column[row]), cell]);
            types.apply(pairs, float(columns[3][row] * w), self.floats)
        };
        (0..3).map(row).collect()
    }
}
