//! The driver's compiled pipelines, kept on disk between processes. wgpu offers that on Vulkan.
//!
//! It holds no verdict. The driver looks a pipeline up by the code that it is given, so every
//! launch is checked as ever.

use super::cache_file::CacheFile;
use super::errors::catching_errors;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use wgsure_plan::lock;

/// It names the folder, or is `off`.
const VARIABLE: &str = "WGSURE_PIPELINE_CACHE";

/// Returns the folder for a caller who names none.
pub fn default_folder() -> Option<PathBuf> {
    if let Some(folder) = env::var_os(VARIABLE) {
        let is_off = folder.is_empty() || folder == "off";
        return (!is_off).then(|| folder.into());
    }
    let system_variable = if cfg!(windows) {
        "LOCALAPPDATA"
    } else {
        "XDG_CACHE_HOME"
    };
    let named = env::var_os(system_variable).map(PathBuf::from);
    let caches = named
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(caches.join("wgsure").join("pipelines"))
}

pub struct PipelineCache {
    cache: wgpu::PipelineCache,
    file: CacheFile,
    /// The size of the data when they were last read or written. They only grow.
    saved_bytes: Mutex<usize>,
}

impl PipelineCache {
    /// Returns the cache of `device` in `folder`, or `None` if the device can have none.
    pub fn open(device: &wgpu::Device, folder: &Path) -> Option<Self> {
        if !device.features().contains(wgpu::Features::PIPELINE_CACHE) {
            return None;
        }
        let adapter = device.adapter_info();
        // A new driver takes over the file of the old one, so that files do not pile up.
        let file = CacheFile {
            path: folder.join(wgpu::util::pipeline_cache_key(&adapter)?),
            label: format!(
                "wgsure {} pipelines, format 1, for {}, {} {}\n",
                env!("CARGO_PKG_VERSION"),
                adapter.name,
                adapter.driver,
                adapter.driver_info
            ),
        };
        let data = file.read();
        let loaded = data.as_deref().and_then(|data| create(device, Some(data)));
        let cache = loaded.or_else(|| create(device, None))?;
        Some(Self {
            saved_bytes: Mutex::new(cache.get_data()?.len()),
            cache,
            file,
        })
    }

    pub fn wgpu(&self) -> &wgpu::PipelineCache {
        &self.cache
    }

    /// Writes the file if there are new pipelines. A failure costs only time, later.
    pub fn save(&self) {
        let mut saved_bytes = lock(&self.saved_bytes);
        let Some(data) = self.cache.get_data() else {
            return;
        };
        if std::mem::replace(&mut *saved_bytes, data.len()) != data.len()
            && let Err(error) = self.file.write(&data)
        {
            let path = self.file.path.display();
            log::info!("the pipelines were not kept in {path}: {error}");
        }
    }
}

/// Creates a cache, from `data` that [`CacheFile::read`] has returned.
fn create(device: &wgpu::Device, data: Option<&[u8]>) -> Option<wgpu::PipelineCache> {
    let descriptor = wgpu::PipelineCacheDescriptor {
        label: Some("wgsure"),
        data,
        fallback: true,
    };
    // SAFETY: the data must come from `get_data`. Only `save` writes the file, and its label and
    // checksum show that these are the bytes that it wrote, for this adapter and driver.
    #[allow(unsafe_code)]
    let create = || unsafe { device.create_pipeline_cache(&descriptor) };
    catching_errors(device, create).ok()
}
