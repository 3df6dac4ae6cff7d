//! Surfaces and their textures.

use super::texture::Texture;
use super::{Real, wgpu};
use std::sync::Mutex;
use wgpu::custom::*;
use wgpu::{CurrentSurfaceTexture, SurfaceStatus};
use wgsure_plan::lock;

pub struct Surface {
    pub real: wgpu::Surface<'static>,
}

wraps!(Surface: wgpu::Surface<'static>, DispatchSurface);

impl Surface {
    /// Does what [`Real::real`] does, for a surface that borrows its window.
    pub fn real_of<'a, 'w>(surface: &'a wgpu::Surface<'w>) -> &'a wgpu::Surface<'w> {
        surface
            .as_custom::<Self>()
            .map_or(surface, |wrapper| &wrapper.real)
    }

    fn acquire(
        &self,
    ) -> (
        Option<DispatchTexture>,
        SurfaceStatus,
        DispatchSurfaceOutputDetail,
    ) {
        let (acquired, status) = match self.real.get_current_texture() {
            CurrentSurfaceTexture::Success(acquired) => (Some(acquired), SurfaceStatus::Good),
            CurrentSurfaceTexture::Suboptimal(acquired) => {
                (Some(acquired), SurfaceStatus::Suboptimal)
            }
            CurrentSurfaceTexture::Timeout => (None, SurfaceStatus::Timeout),
            CurrentSurfaceTexture::Occluded => (None, SurfaceStatus::Occluded),
            CurrentSurfaceTexture::Outdated => (None, SurfaceStatus::Outdated),
            CurrentSurfaceTexture::Lost => (None, SurfaceStatus::Lost),
            CurrentSurfaceTexture::Validation => (None, SurfaceStatus::Validation),
        };
        let texture = acquired
            .as_ref()
            .map(|acquired| Texture::wrap(acquired.texture.clone()));
        let detail = DispatchSurfaceOutputDetail::custom(Acquired(Mutex::new(acquired)));
        (texture, status, detail)
    }
}

impl SurfaceInterface for Surface {
    forward! {
        fn get_capabilities(&self, adapter: &DispatchAdapter as real) -> wgpu::SurfaceCapabilities;
        fn display_hdr_info(&self, adapter: &DispatchAdapter as real) -> wgpu::DisplayHdrInfo;
        fn configure(&self, device: &DispatchDevice as real, config: &wgpu::SurfaceConfiguration);
    }

    since_31! {
        fn get_current_texture(
            &self,
            _: Option<wgpu::TextureDescriptor<'static>>,
        ) -> (Option<DispatchTexture>, SurfaceStatus, DispatchSurfaceOutputDetail) {
            self.acquire()
        }
    }

    before_31! {
        fn get_current_texture(
            &self,
        ) -> (Option<DispatchTexture>, SurfaceStatus, DispatchSurfaceOutputDetail) {
            self.acquire()
        }
    }
}

/// The real texture of a frame, until it is presented or discarded.
#[derive(Debug)]
pub struct Acquired(Mutex<Option<wgpu::SurfaceTexture>>);

impl Acquired {
    pub fn take(detail: &DispatchSurfaceOutputDetail) -> Option<wgpu::SurfaceTexture> {
        lock(&detail.as_custom::<Self>()?.0).take()
    }
}

// When the real texture is dropped, it chooses between these two as the wrapped one has.
impl SurfaceOutputDetailInterface for Acquired {
    fn texture_discard(&self) {
        lock(&self.0).take();
    }

    fn texture_release(&self) {
        lock(&self.0).take();
    }
}
