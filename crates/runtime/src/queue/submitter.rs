//! The only code that submits to wgpu's queue, or uploads through it. It leaves a mark behind all
//! that it sends.

use super::commands::CommandList;
use super::contents::{BYTES_PER_THREAD, Contents};
use super::download::Download;
use super::marker::Marker;
use super::marks::{ExpectedMarks, MarkRing};
use super::segments::{self, Segment};
use super::timestamps::{PassGrouping, Timestamps};
#[cfg(test)]
use super::watchdog::Watchdog;
use crate::Result;
use crate::device::Device;
use crate::launch::{Launcher, UniformBuffers};

pub struct Submitter {
    marks: MarkRing,
    marker: Marker,
    uploader: Uploader,
    has_unmarked_uploads: bool,
    /// Whether others submit to the queue. Their submissions take our uploads along, so each upload
    /// needs its own mark.
    is_queue_shared: bool,
    /// They are present while the device is being timed.
    pub timestamps: Option<Timestamps>,
}

/// Work that is on its way.
pub struct Submitted {
    pub index: wgpu::SubmissionIndex,
    /// What must lie behind the data of its download, if it has one.
    pub marks: ExpectedMarks,
}

impl Submitter {
    pub fn new(marks: MarkRing, marker: Marker) -> Self {
        Self {
            marks,
            marker,
            uploader: Uploader::default(),
            has_unmarked_uploads: false,
            is_queue_shared: false,
            timestamps: None,
        }
    }

    pub fn free_mark_slots(&self) -> u64 {
        self.marks.free_slots()
    }

    /// Prepares for submissions of others to the same queue.
    pub fn share_queue(&mut self, device: &Device) -> Result<()> {
        self.is_queue_shared = true;
        if self.has_unmarked_uploads {
            self.mark_uploads(device)?;
        }
        Ok(())
    }

    /// Uploads `contents` with whichever submission comes next.
    pub fn upload(
        &mut self,
        device: &Device,
        buffer: &wgpu::Buffer,
        offset: u64,
        contents: Contents<'_>,
    ) -> Result<()> {
        self.has_unmarked_uploads = true;
        self.uploader.write(device, buffer, offset, contents)?;
        if self.is_queue_shared {
            self.mark_uploads(device)?;
        }
        Ok(())
    }

    /// Uploads `uniforms` with no mark of their own, since they hold the marks of their commands.
    pub fn upload_uniforms(&mut self, device: &Device, uniforms: &UniformBuffers) -> Result<()> {
        uniforms.upload(|buffer, bytes| {
            self.uploader
                .write(device, buffer, 0, Contents::Bytes(bytes))
        })
    }

    /// Stores a mark behind the uploads so far, in their command buffer.
    fn mark_uploads(&mut self, device: &Device) -> Result<()> {
        self.has_unmarked_uploads = false;
        let mark = self.marks.take();
        self.uploader.write(
            device,
            mark.slots,
            mark.offset(),
            Contents::Bytes(&mark.number.to_ne_bytes()),
        )
    }

    /// Submits the commands of `list`, followed by `download`.
    pub fn submit(
        &mut self,
        launcher: &Launcher,
        list: &mut CommandList,
        download: Option<Download>,
    ) -> Result<Submitted> {
        let device = launcher.device();
        device.require_healthy()?;
        let mut segments = self.take_marked_segments(launcher, list)?;
        // A download needs a new mark even if there is no work, or its staging buffer might hold
        // all the expected marks already.
        if segments.is_empty() && (self.has_unmarked_uploads || download.is_some()) {
            self.mark_uploads(device)?;
        }
        self.has_unmarked_uploads = false;

        let marks = self.marks.expected();
        let descriptor = wgpu::CommandEncoderDescriptor {
            label: Some("wgsure batch"),
        };
        let index = device.failing_on_error(|| {
            let mut encoder = device.wgpu().create_command_encoder(&descriptor);
            if let Some(download) = download {
                download.append_to(&mut segments, self.marks.ranges_of(&marks), &mut encoder);
            }
            #[cfg(test)]
            self.watchdog().cut_submission(&mut segments);
            segments::encode(&segments, &mut encoder, self.timestamps.as_mut());
            device.wgpu_queue().submit([encoder.finish()])
        })?;
        segments::recycle(segments, &mut list.commands);
        let index = index.ok_or_else(|| device.fail("it was lost"))?;
        Ok(Submitted { index, marks })
    }

    /// Empties `list` into segments that end in their marks, and uploads their uniforms.
    fn take_marked_segments(
        &mut self,
        launcher: &Launcher,
        list: &mut CommandList,
    ) -> Result<Vec<Segment>> {
        let grouping = match &self.timestamps {
            Some(timestamps) => timestamps.grouping,
            None => PassGrouping::Shared,
        };
        let mut segments = segments::split(&mut list.commands, grouping);
        for segment in &mut segments {
            self.marker
                .end(segment, &self.marks.take(), launcher, &mut list.uniforms)?;
        }
        self.upload_uniforms(launcher.device(), &list.uniforms)?;
        Ok(segments)
    }

    #[cfg(test)]
    pub fn watchdog(&mut self) -> &mut Watchdog {
        &mut self.uploader.watchdog
    }
}

/// The one call through which every upload passes.
#[derive(Default)]
struct Uploader {
    #[cfg(test)]
    watchdog: Watchdog,
}

impl Uploader {
    fn write(
        &mut self,
        device: &Device,
        buffer: &wgpu::Buffer,
        offset: u64,
        contents: Contents<'_>,
    ) -> Result<()> {
        #[cfg(test)]
        if !self.watchdog.lets_upload_run() {
            return Ok(());
        }
        let queue = device.wgpu_queue();
        device.failing_on_error(|| match contents {
            Contents::Bytes(bytes) if bytes.len() <= BYTES_PER_THREAD => {
                queue.write_buffer(buffer, offset, bytes);
            }
            // If there is no view, wgpu has reported an error. It uploads one that is dropped.
            _ => {
                if let Some(size) = wgpu::BufferSize::new(contents.bytes() as u64)
                    && let Some(mut view) = queue.write_buffer_with(buffer, offset, size)
                {
                    contents.write_in_parallel(view.slice(..));
                }
            }
        })
    }
}
