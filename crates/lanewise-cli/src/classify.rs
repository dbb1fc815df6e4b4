//! `lanewise classify`: the material pipeline on a map from a file.

use crate::arguments::Classification;
use crate::output::{Outputs, print};
use anyhow::{Result, ensure};
use lanewise::device::IdMap;
use lanewise::{Classify, Gpu};
use lanewise_cli::maps;
use lanewise_cli::materials::{MaterialMap, Mode};
use std::time::Duration;

pub struct Frame {
    pub picture: Vec<u32>,
    /// The records that each compose node received.
    pub counts: Vec<u32>,
    pub stages: Vec<(String, Duration)>,
}

impl Frame {
    /// All records, and the nodes that they reach.
    pub fn totals(&self) -> (u32, usize) {
        (self.counts.iter().sum(), self.counts.iter().filter(|&&count| count > 0).count())
    }
}

pub fn render(gpu: &Gpu, map: &MaterialMap, mode: Mode) -> Result<Frame> {
    let graph = mode.pipeline(map.width, map.height, mode.nodes(map.materials()))?;
    let (ids, mut picture) = (gpu.upload(&map.ids)?, gpu.buffer(map.ids.len())?);
    let mut report = gpu.buffer(graph.report_len())?;
    let mut stages = Vec::new();
    // SAFETY: the loop runs them in order, on buffers that nothing else writes.
    for (name, stage) in unsafe { gpu.prepare(graph.clone())?.stages_unchecked() } {
        let arguments = (&ids, &mut picture, map.width, map.height);
        stages.push((
            name,
            gpu.submit(|commands| stage.record(commands, &[0], arguments, &mut report))?,
        ));
    }
    let compose = graph.read_report(&gpu.download(&report)?)?.remove(1);
    ensure!(compose.dropped() == 0, "records were dropped: {compose:?}");
    Ok(Frame { picture: gpu.download(&picture)?, counts: compose.by_index, stages })
}

pub fn run(gpu: &Gpu, Classification { map, mode, output, counts }: &Classification) -> Result<()> {
    let map = maps::read(map, |width, height| {
        gpu.scratch_size(&Classify::pixels(IdMap::new(width, height), 1).unordered())?;
        gpu.scratch_size(&mode.pipeline(width, height, 1)?).map(drop)
    })?;
    let frame = render(gpu, &map, *mode)?;
    let mut outputs = Outputs::default();
    if let Some(path) = output {
        outputs = outputs.picture(path, map.width, map.height, &frame.picture)?;
    }
    if let Some(path) = counts {
        outputs = outputs.array(path, &frame.counts)?;
    }

    let (records, reached) = frame.totals();
    let busiest = frame.counts.iter().copied().fold(0, u32::max);
    print(format_args!("{}x{} with {} IDs\n", map.width, map.height, map.materials()))?;
    print(format_args!(
        "{records} records reach {reached} of {} nodes; the busiest has {busiest}\n",
        frame.counts.len()
    ))?;
    for (name, time) in frame.stages {
        print(format_args!("{name:9} {:9.3} ms\n", time.as_secs_f64() * 1e3))?;
    }
    outputs.commit()
}
