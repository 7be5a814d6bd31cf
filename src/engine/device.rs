//! Where networks are scored: choosing between the CPU and a GPU, and opening the GPU that an era names.

use std::sync::{Arc, Mutex, OnceLock};

use super::Options;
use crate::{
    Error, Result,
    data::Dataset,
    kernel::gpu::{self, Adapter, Gpu, Portions, Scorer},
    search::{Problem, Scenario, scenario::Candidates},
    store::Era,
};

#[derive(Clone)]
pub enum Device {
    Cpu,
    /// The run's own adapter if this machine has it, and else the one likeliest to be fast.
    Gpu,
    /// One that the caller has opened, which several runs may share.
    Opened(Gpu),
}

pub(super) fn is_at_hand(adapter: &Adapter) -> bool {
    gpu::adapters().is_ok_and(|adapters| adapters.contains(adapter))
}

impl Options {
    /// The adapter for generations that follow some computed on `last`. Nothing stands for the CPU.
    fn adapter_after(&self, last: Option<&Adapter>) -> Result<Option<Adapter>> {
        match (&self.device, last) {
            (Some(Device::Cpu), _) | (None, None) => Ok(None),
            (Some(Device::Opened(gpu)), _) => Ok(Some(gpu.adapter().clone())),
            (_, Some(last)) if is_at_hand(last) => Ok(Some(last.clone())),
            _ => match gpu::adapters() {
                Ok(adapters) => Ok(adapters.into_iter().next()),
                Err(error) => Err(last.iter().fold(error, |error, last| error.within(format!("the run used {last}")))),
            },
        }
    }

    /// The same, but refuses a scenario whose networks could outgrow the shader.
    pub(super) fn adapter_for(
        &self,
        scenario: &Scenario,
        dataset: &Dataset,
        last: Option<&Adapter>,
    ) -> Result<Option<Adapter>> {
        let Some(adapter) = self.adapter_after(last)? else { return Ok(None) };
        if scenario.policy.candidates == Candidates::Recipes {
            return Err(Error::input(
                "a GPU only scores networks, and a search of recipes, such as auto, spends its time on gradient steps",
                "Pass --device cpu. The GPU serves pso, firefly, cuckoo, cma, nsga2, nsde, omopso and the bohta scenarios.",
            ));
        }
        let outputs = dataset.encoding.outputs();
        let widths = Problem::layout(scenario, dataset.encoding.inputs(), outputs).widths;
        // Without its later layers, a network joins a wider one to the outputs.
        (1..widths.len()).rev().try_for_each(|kept| gpu::check_widths(&[&widths[..kept], &[outputs]].concat()))?;
        Ok(Some(adapter))
    }
}

/// A GPU with a run's rows on it: the training rows, then the validation rows. It is opened when first needed.
pub(super) struct GpuSession {
    pub adapter: Adapter,
    given: Option<Gpu>,
    scorer: OnceLock<Result<Arc<Mutex<Scorer>>>>,
}

impl GpuSession {
    /// Nothing if this machine lacks the adapter.
    pub fn on(adapter: &Adapter, options: &Options) -> Option<Self> {
        let given = match &options.device {
            Some(Device::Opened(gpu)) if gpu.adapter() == adapter => Some(gpu.clone()),
            _ => None,
        };
        is_at_hand(adapter).then(|| Self { adapter: adapter.clone(), given, scorer: OnceLock::new() })
    }

    pub fn serves(&self, era: &Era) -> bool {
        era.adapter.as_ref() == Some(&self.adapter)
    }

    pub fn notice(&self) -> String {
        let caveat = match self.adapter.software {
            true => "It only imitates a GPU on the CPU, and is slower than --device cpu.",
            false => "Any gradient steps stay on the CPU.",
        };
        format!("Scoring on {}. {caveat}", self.adapter)
    }

    pub fn scorer(&self, problem: &Problem) -> Result<Arc<Mutex<Scorer>>> {
        let open = || {
            let place = gpu::adapters()?.iter().position(|adapter| *adapter == self.adapter);
            let gpu =
                self.given.clone().map_or_else(|| Gpu::open(place.expect("it is at hand"), Portions::default()), Ok)?;
            let inputs = problem.training.features.nrows();
            let rows = [&problem.training, &problem.validation].into_iter().flat_map(|rows| {
                (0..rows.len())
                    .map(move |row| (&rows.features.as_slice()[row * inputs..][..inputs], problem.label(rows, row)))
            });
            Ok(Arc::new(Scorer::new(&gpu, inputs, problem.class_weights.len(), problem.loss, rows)?.into()))
        };
        self.scorer.get_or_init(open).as_ref().cloned().map_err(Error::clone)
    }
}
