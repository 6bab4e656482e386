//! Loads Vulkan, and finds its physical devices.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::rc::Rc;
use std::sync::{Arc, LazyLock, Mutex};

use ash::ext::debug_utils;
use ash::khr::cooperative_matrix;
use ash::khr::portability_enumeration;
use ash::{Entry, vk};
use spirel_core::{Diagnostic, Version};
use spirel_run::RunError;

use crate::{Attempt, Audit, Description};

/// The newest version whose features are known.
const NEWEST: Version = Version::V1_4;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// The loader is never unloaded, since a driver may leave threads behind.
static LOADER: LazyLock<Option<Entry>> = LazyLock::new(|| {
    // lavapipe's code for 16-bit floats calls `cosf` and the like, and expects the process to have them.
    #[cfg(target_os = "linux")]
    {
        use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
        // SAFETY: Loading the C maths library has no preconditions.
        std::mem::forget(unsafe { Library::open(Some("libm.so.6"), RTLD_NOW | RTLD_GLOBAL) });
    }
    // SAFETY: Loading the system's Vulkan loader has no preconditions, and it outlives all that is made with it.
    unsafe { Entry::load() }.ok()
});

pub(super) struct Instance {
    pub handle: ash::Instance,
    pub audit: Option<Audit>,
    messenger: Option<(debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
}

fn no_driver() -> Diagnostic {
    Diagnostic::new("no-device", "no device has Vulkan 1.1 or later")
        .with_help("install a driver; lavapipe (`mesa-vulkan-drivers` on Debian) needs no GPU")
}

/// An older layer would complain of the structures that it does not know.
fn require_validation_layer(loader: &Entry) -> Result<(), Diagnostic> {
    // SAFETY: Listing the layers has no preconditions.
    let layers = unsafe { loader.enumerate_instance_layer_properties() }.unwrap_or_default();
    let suits = |layer: &vk::LayerProperties| {
        layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER)
            && vk::api_version_minor(layer.spec_version) >= NEWEST.minor.into()
    };
    match layers.iter().any(suits) {
        true => Ok(()),
        false => {
            Err(Diagnostic::new("no-device", format!("no validation layer for Vulkan {NEWEST} is installed")))
        }
    }
}

impl Instance {
    pub fn new(audit: Option<Audit>) -> Result<Rc<Instance>, Diagnostic> {
        let Some(loader) = &*LOADER else {
            return Err(Diagnostic::new("no-device", "the Vulkan loader is not installed").with_help(
                "install it and a driver (`libvulkan1` and `mesa-vulkan-drivers` on Debian, or the Vulkan SDK)",
            ));
        };
        let (mut layers, mut extensions) = (Vec::new(), Vec::new());
        if audit.is_some() {
            require_validation_layer(loader)?;
            layers.push(VALIDATION_LAYER.as_ptr());
            extensions.push(debug_utils::NAME.as_ptr());
        }
        // The loader hides a driver that lacks part of Vulkan, such as MoltenVK, unless it is asked for those.
        let mut flags = vk::InstanceCreateFlags::empty();
        // SAFETY: Listing the extensions has no preconditions.
        let offered = unsafe { loader.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        if offered.iter().any(|one| one.extension_name_as_c_str() == Ok(portability_enumeration::NAME)) {
            extensions.push(portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let version = vk::make_api_version(0, NEWEST.major.into(), NEWEST.minor.into(), 0);
        let application = vk::ApplicationInfo::default().application_name(c"Spirel").api_version(version);
        let info = vk::InstanceCreateInfo::default()
            .flags(flags)
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        // SAFETY: The names are static C strings.
        let handle = match unsafe { loader.create_instance(&info, None) } {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => return Err(no_driver()),
            created => created.to("start")?,
        };
        let mut instance = Instance { handle, audit, messenger: None };
        if let Some(audit) = &instance.audit {
            use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
            let utils = debug_utils::Instance::new(loader, &instance.handle);
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(hear))
                .user_data(Arc::as_ptr(&audit.complaints).cast_mut().cast());
            // SAFETY: The instance keeps the list alive for as long as the messenger.
            let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) };
            instance.messenger = Some((utils, messenger.to("report complaints")?));
        }
        Ok(Rc::new(instance))
    }

    /// Each device that can run jobs, with real GPUs first.
    pub fn adapters(self: &Rc<Self>) -> Result<Vec<Adapter>, Diagnostic> {
        // SAFETY: The instance is alive.
        let handles = unsafe { self.handle.enumerate_physical_devices() }.unwrap_or_default();
        let mut adapters: Vec<_> =
            handles.into_iter().filter_map(|handle| Adapter::new(self, handle)).collect();
        adapters.sort_by_key(|adapter| adapter.properties.device_type == vk::PhysicalDeviceType::CPU);
        if adapters.is_empty() { Err(no_driver()) } else { Ok(adapters) }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: Every logical device holds the instance, so none is left.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.handle.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn hear(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    complaints: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: The layer passes valid data, and the pointer that `Instance::new` gave it.
    let (rule, message, complaints) = unsafe {
        (
            (*data).message_id_name_as_c_str(),
            (*data).message_as_c_str(),
            &*complaints.cast::<Mutex<Vec<String>>>(),
        )
    };
    if let Ok(mut complaints) = complaints.lock() {
        complaints.push(format!("{}: {}", text(rule), text(message)));
    }
    vk::FALSE
}

fn text(string: Option<&CStr>) -> String {
    string.unwrap_or_default().to_string_lossy().into()
}

/// A physical device, with what never changes about it.
pub(super) struct Adapter {
    pub instance: Rc<Instance>,
    pub handle: vk::PhysicalDevice,
    pub version: Version,
    pub properties: vk::PhysicalDeviceProperties,
    pub subgroups: vk::PhysicalDeviceSubgroupProperties<'static>,
    /// The float controls, which are all false before Vulkan 1.2.
    pub floats: vk::PhysicalDeviceFloatControlsProperties<'static>,
    /// The limits of ray-tracing pipelines, which are all zero without them.
    pub rays: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'static>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    extensions: Vec<String>,
    /// A queue family that can both draw and dispatch.
    pub queue_family: u32,
    driver: String,
}

impl Adapter {
    fn new(instance: &Rc<Instance>, handle: vk::PhysicalDevice) -> Option<Adapter> {
        let api = &instance.handle;
        // SAFETY: The device is this instance's.
        let (properties, memory, families, extensions) = unsafe {
            (
                api.get_physical_device_properties(handle),
                api.get_physical_device_memory_properties(handle),
                api.get_physical_device_queue_family_properties(handle),
                api.enumerate_device_extension_properties(handle).ok()?,
            )
        };
        let version = Version::new(1, vk::api_version_minor(properties.api_version) as u8).min(NEWEST);
        if version < Version::V1_1 {
            return None;
        }
        let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let queue_family = families.iter().position(|family| family.queue_flags.contains(both))? as u32;
        let extensions =
            Vec::from_iter(extensions.iter().map(|one| text(one.extension_name_as_c_str().ok())));
        let (mut subgroups, mut floats, mut rays, mut driver) = Default::default();
        let mut chain = vk::PhysicalDeviceProperties2::default()
            .push_next::<vk::PhysicalDeviceSubgroupProperties>(&mut subgroups);
        if version >= Version::V1_2 {
            chain = chain
                .push_next::<vk::PhysicalDeviceFloatControlsProperties>(&mut floats)
                .push_next::<vk::PhysicalDeviceDriverProperties>(&mut driver);
        }
        if extensions.iter().any(|name| name == "VK_KHR_ray_tracing_pipeline") {
            chain = chain.push_next::<vk::PhysicalDeviceRayTracingPipelinePropertiesKHR>(&mut rays);
        }
        // SAFETY: The device has each structure of the chain.
        unsafe { api.get_physical_device_properties2(handle, &mut chain) };
        let driver =
            [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()].map(|part| text(part.ok()));
        Some(Adapter {
            instance: instance.clone(),
            handle,
            version,
            properties,
            subgroups,
            floats,
            rays,
            memory,
            extensions,
            queue_family,
            driver: driver.join(" ").trim().into(),
        })
    }

    /// The products of cooperative matrices that it offers. It must have that feature.
    pub fn matrix_products(&self) -> Result<Vec<vk::CooperativeMatrixPropertiesKHR<'static>>, RunError> {
        let loader = LOADER.as_ref().expect("the instance came from it");
        let query = cooperative_matrix::Instance::new(loader, &self.instance.handle)
            .fp()
            .get_physical_device_cooperative_matrix_properties_khr;
        let (mut count, aim) = (0, "list its cooperative matrices");
        // SAFETY: The first call only counts, and the second has room for so many.
        unsafe {
            query(self.handle, &mut count, ptr::null_mut()).result().to(aim)?;
            let mut products = vec![Default::default(); count as usize];
            query(self.handle, &mut count, products.as_mut_ptr()).result().to(aim)?;
            Ok(products)
        }
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|offered| offered == name)
    }

    pub fn describe(&self, is_robust: bool) -> Description {
        Description {
            name: text(self.properties.device_name_as_c_str().ok()),
            driver: self.driver.clone(),
            version: format!("Vulkan {}", self.version),
            subgroup_size: Some(self.subgroups.subgroup_size),
            is_robust,
        }
    }

    /// What an image with optimal tiling, or else a buffer, can do in this format.
    pub fn format(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: The device is this instance's.
        unsafe { self.instance.handle.get_physical_device_format_properties(self.handle, format) }
    }
}
