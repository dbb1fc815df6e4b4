//! Culls objects, and removes their draw commands from sequences of commands.

use super::Outcome;
use anyhow::Result;
use lanewise::prelude::*;
use lanewise::reference;

const OBJECTS: u32 = 20_000;
const COMMANDS: usize = 100_000;
const SEQUENCE: usize = 1250;
const NO_OBJECT: u32 = u32::MAX;
const TERMINATOR: u32 = 0;
const NEAR: f32 = 0.6;

/// A command that belongs to no object, such as a change of state, always stays.
#[cube]
fn cull(group: &mut Group, tile: Tile, owners: Read<u32>, depths: Read<f32>, flags: Write<u32>) {
    let command = tile.first + group.index();
    let owner = owners.get(command);
    flags.set(command, u32::cast_from(owner == NO_OBJECT || depths.get(owner) > NEAR));
}

pub fn draw_commands(gpu: &Gpu) -> Result<Outcome> {
    let mut rng = fastrand::Rng::with_seed(5);
    let depths: Vec<f32> = (0..OBJECTS).map(|_| rng.f32()).collect();
    let owners: Vec<u32> = (0..COMMANDS)
        .map(|_| if rng.u8(..10) == 0 { NO_OBJECT } else { rng.u32(..OBJECTS) })
        .collect();
    let sizes: Vec<u32> = (0..=COMMANDS).map(|_| rng.u32(2..8)).collect();
    let starts = reference::exclusive_scan(&sizes, 0, |a, b| a + b);
    let words: Vec<u32> = (1..=starts[COMMANDS]).collect();
    let sequences: Vec<u32> = (0..=COMMANDS as u32).step_by(SEQUENCE).collect();

    let mut expected = words.clone();
    let mut kept_words = 0;
    for first in (0..COMMANDS).step_by(SEQUENCE) {
        let stays = |&command: &usize| {
            owners[command] == NO_OBJECT || depths[owners[command] as usize] > NEAR
        };
        let kept: Vec<u32> = (first..first + SEQUENCE)
            .filter(stays)
            .flat_map(|command| starts[command] + 1..=starts[command + 1])
            .collect();
        kept_words += kept.len() as u32;
        let room = &mut expected[starts[first] as usize..starts[first + SEQUENCE] as usize];
        room.iter_mut()
            .zip(kept.into_iter().chain([TERMINATOR]))
            .for_each(|(word, kept)| *word = kept);
    }

    let cull = gpu.prepare(Launch::new(COMMANDS, cull::expand))?;
    let compact =
        gpu.prepare(Compact::new(COMMANDS, COMMANDS / SEQUENCE).terminator(TERMINATOR))?;
    let (owners, depths, mut flags) =
        (gpu.upload(&owners)?, gpu.upload(&depths)?, gpu.buffer(COMMANDS)?);
    let (input, starts, sequences) =
        (gpu.upload(&words)?, gpu.upload(&starts)?, gpu.upload(&sequences)?);
    let (mut output, mut lens) = (gpu.upload(&words)?, gpu.buffer(COMMANDS / SEQUENCE)?);
    gpu.submit(|commands| {
        cull.record(&mut *commands, (&owners, &depths, &mut flags), COMMANDS)?;
        compact.record(
            commands,
            &input,
            &starts,
            &flags,
            &sequences,
            &mut output,
            &mut lens,
            COMMANDS,
        )
    })?;
    Ok(Outcome {
        detail: format!(
            "{COMMANDS} draw commands in {} sequences keep {kept_words} of {} words",
            lens.len(),
            words.len()
        ),
        is_right: gpu.download(&output)? == expected
            && gpu.download(&lens)?.iter().sum::<u32>() == kept_words,
    })
}
