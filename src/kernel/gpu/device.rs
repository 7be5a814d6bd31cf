//! Finding adapters, opening one, and turning whatever goes wrong with it into an error.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bytemuck::Pod;
use pollster::block_on;
use wgpu::{
    Backend, Backends, BindGroup, BindingResource, Buffer, BufferUsages, CommandEncoder, ComputePipeline, DeviceType,
    PollType,
};

use super::{Adapter, Portions};
use crate::{Error, Result};

/// The likeliest to be fast come first. Loading the drivers takes a while, so it is done once.
static FOUND: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    // A debug build would otherwise ask for the validation layers.
    let flags = wgpu::InstanceFlags::empty();
    let usual = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { flags, ..usual });
    let mut found = block_on(instance.enumerate_adapters(Backends::PRIMARY));
    found.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    found
});

/// This machine's adapters, the likeliest to be fast first. Having none is an error.
pub fn adapters() -> Result<Vec<Adapter>> {
    if FOUND.is_empty() {
        let mend = "Install a Vulkan, Metal or DirectX 12 driver for the GPU, or pass --device cpu.";
        return Err(Error::input("no GPU adapter was found", mend));
    }
    Ok(FOUND.iter().map(describe).collect())
}

fn describe(adapter: &wgpu::Adapter) -> Adapter {
    let info = adapter.get_info();
    let api = match info.backend {
        Backend::Vulkan => "Vulkan",
        Backend::Metal => "Metal",
        Backend::Dx12 => "DirectX 12",
        other => other.to_str(),
    };
    let driver = format!("{} {}", info.driver, info.driver_info).trim().into();
    Adapter { name: info.name, api: api.into(), driver, software: info.device_type == DeviceType::Cpu }
}

/// An open adapter. Its clones share it.
#[derive(Clone)]
pub struct Gpu {
    adapter: Adapter,
    pub(super) portions: Portions,
    pub(super) device: wgpu::Device,
    queue: wgpu::Queue,
    /// The first thing that went wrong. Nothing that follows it can be trusted.
    trouble: Arc<OnceLock<String>>,
    submissions: Arc<AtomicU64>,
}

impl Gpu {
    /// Opens the adapter at `place` among [`adapters`].
    pub fn open(place: usize, portions: Portions) -> Result<Self> {
        let adapter = adapters()?.swap_remove(place);
        let trouble = Arc::<OnceLock<String>>::default();
        let required_limits =
            wgpu::Limits { max_storage_buffer_binding_size: portions.binding as u64, ..Default::default() };
        let request = FOUND[place].request_device(&wgpu::DeviceDescriptor { required_limits, ..Default::default() });
        let (device, queue) = block_on(request).map_err(|error| {
            Error::failure(format!("cannot open {adapter}: {error}"), "Pass another --adapter, or --device cpu.")
        })?;
        let on_error = trouble.clone();
        let on_loss = trouble.clone();
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = on_error.set(error.to_string())));
        device.set_device_lost_callback(move |_, words| _ = on_loss.set(format!("the device was lost. {words}")));
        Ok(Self { adapter, portions, device, queue, trouble, submissions: Arc::default() })
    }

    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// How many it has been given since it was opened.
    pub fn submissions(&self) -> u64 {
        self.submissions.load(Relaxed)
    }

    /// Gives the device up at once. To whatever still uses it, it is lost.
    pub fn destroy(&self) {
        self.device.destroy();
    }

    /// wgpu reports some failures to a callback, and others, such as a loss during a wait, by a panic.
    pub(super) fn guarded<T>(&self, work: impl FnOnce() -> Result<T, String>) -> Result<T> {
        let done = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            Err(panic.downcast::<String>().map_or_else(|_| "the driver gave no reason".into(), |words| *words))
        });
        let done = match done {
            Ok(value) => self.trouble.get().map_or(Ok(value), Err),
            Err(words) => Err(self.trouble.get_or_init(|| words)),
        };
        done.map_err(|words| {
            let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
            let mend = "If the run has a folder, `bohta resume` carries it on, with --device cpu if need be.";
            Error::failure(format!("{} failed: {}", self.adapter, words.trim_end_matches('.')), mend)
        })
    }

    pub(super) fn buffer(&self, bytes: usize, usage: BufferUsages) -> Buffer {
        let size = bytes as u64;
        let usage = usage | BufferUsages::COPY_DST;
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    pub(super) fn write(&self, buffer: &Buffer, values: &[impl Pod]) {
        self.queue.write_buffer(buffer, 0, bytemuck::cast_slice(values));
    }

    pub(super) fn buffer_of(&self, values: &[impl Pod], usage: BufferUsages) -> Buffer {
        let buffer = self.buffer(size_of_val(values), usage);
        self.write(&buffer, values);
        buffer
    }

    pub(super) fn pipelines<const N: usize>(&self, source: String, entries: [&str; N]) -> [ComputePipeline; N] {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        entries.map(|entry| {
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(entry),
                layout: None,
                module,
                entry_point: Some(entry),
                compilation_options: Default::default(),
                cache: None,
            })
        })
    }

    pub(super) fn encoder(&self) -> CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Adds a dispatch of `x` by `y` workgroups. `resources` are the pipeline's bindings from 0 on.
    pub(super) fn dispatch<'a>(
        &self,
        encoder: &mut CommandEncoder,
        pipeline: &ComputePipeline,
        resources: impl IntoIterator<Item = BindingResource<'a>>,
        [x, y]: [usize; 2],
    ) {
        let entries: Vec<_> = resources
            .into_iter()
            .zip(0..)
            .map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group: BindGroup =
            self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(x as u32, y as u32, 1);
    }

    pub(super) fn submit(&self, encoder: CommandEncoder) {
        self.submissions.fetch_add(1, Relaxed);
        self.queue.submit([encoder.finish()]);
    }

    pub(super) fn wait(&self) -> Result<(), String> {
        self.device.poll(PollType::wait_indefinitely()).map(drop).map_err(|error| error.to_string())
    }

    /// The first `count` words of `buffer`, once all that was submitted is done.
    pub(super) fn read(&self, buffer: &Buffer, count: usize) -> Result<Vec<u32>, String> {
        let slice = buffer.slice(..4 * count as u64);
        let (sender, mapped) = std::sync::mpsc::channel();
        slice.map_async(wgpu::MapMode::Read, move |result| _ = sender.send(result));
        self.wait()?;
        // Another thread's wait on a shared device may be the one that calls back.
        mapped.recv().map_err(|error| error.to_string())?.map_err(|_| "the device was lost")?;
        let words = bytemuck::cast_slice(&slice.get_mapped_range().map_err(|error| error.to_string())?).to_vec();
        buffer.unmap();
        Ok(words)
    }
}
