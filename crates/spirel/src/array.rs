//! The inputs and results of a run as dense arrays of numbers. Spirel adds and removes the padding of their layout.
//!
//! A resource is one [`Array`] for each member. Each array, matrix and vector on the way to the member is an axis, in the
//! order in which the shader indexes them. An input or output has one more in front for its vertices, and a fragment
//! shader's output has the frame's height and width. `docs/python.md` has the shapes of images, and the conversions.
//!
//! ```
//! use spirel::array::{Array, Element};
//!
//! let shader = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
//! let data = Array { element: Element::Unsigned(8), shape: vec![2], bytes: vec![1, 2] };
//! let job = spirel::Runner::new().array("data", &[], data).size(&[2])?.prepare(&shader, None)?;
//! let scaled = &job.arrays(&job.run()?, "data")?[0].array;
//! assert_eq!((scaled.element, &scaled.shape[..]), (Element::Float(32), &[2][..]));
//! assert_eq!(scaled.bytes, [3_f32, 6.].map(f32::to_le_bytes).concat());
//! # Ok::<(), spirel::Error>(())
//! ```

pub use spirel_run::job::array::{Array, Element, Member};
