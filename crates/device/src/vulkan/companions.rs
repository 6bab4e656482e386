//! Chooses the shaders that make a whole pipeline of one program.

use ash::vk::{self, ShaderStageFlags as Flags};
use spirel_core::binary::Binary;
use spirel_run::{Interface, RunError, Stage};

use super::alone::Surroundings;
use super::instance::Adapter;
use super::rays::Launcher;
use super::vertex::Feed;

/// What runs with a program, by its stage.
pub(super) enum Companions {
    /// A compute shader has none, and neither has a pipeline that was given whole.
    None,
    /// For a fragment shader.
    Feed(Feed),
    /// For a stage before the rasteriser.
    Surroundings(Surroundings),
    /// For a ray stage.
    Launcher(Launcher),
}

impl Companions {
    /// They may use this `binding` of set 0.
    pub fn new(
        adapter: &Adapter,
        binary: &Binary<'_>,
        interface: &Interface,
        patch_vertices: u32,
        binding: u32,
    ) -> Result<Companions, RunError> {
        Ok(match interface.stage {
            Stage::Compute => Self::None,
            Stage::Fragment => Self::Feed(Feed::new(interface, binding, &adapter.properties.limits)?),
            stage if stage.is_ray_tracing() => Self::Launcher(Launcher::new(stage, binding)),
            _ => Self::Surroundings(Surroundings::new(binary, interface, patch_vertices)?),
        })
    }

    /// The type of the descriptor at their binding, if they use it.
    pub fn descriptor(&self) -> Option<vk::DescriptorType> {
        match self {
            Self::Feed(_) => Some(vk::DescriptorType::STORAGE_BUFFER),
            Self::Launcher(_) => Some(vk::DescriptorType::ACCELERATION_STRUCTURE_KHR),
            Self::None | Self::Surroundings(_) => None,
        }
    }

    /// Each has one entry point, `main`.
    pub fn modules(&self) -> Vec<(Flags, &[u32])> {
        match self {
            Self::None => Vec::new(),
            Self::Feed(feed) => vec![(Flags::VERTEX, &feed.words)],
            Self::Surroundings(all) => {
                all.companions.iter().map(|(flag, words)| (*flag, &words[..])).collect()
            }
            Self::Launcher(launcher) => {
                Vec::from_iter(launcher.words.as_deref().map(|it| (Flags::RAYGEN_KHR, it)))
            }
        }
    }
}
