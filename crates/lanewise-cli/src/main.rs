//! The `lanewise` command: try the library, check a device, report a fault.

mod arguments;
mod arrays;
mod classify;
mod demo;
mod output;

use anyhow::Result;
use arguments::{Arguments, Command, Exporting};
use clap::Parser;
use lanewise::export::Export;
use lanewise::{DeviceInfo, Gpu};
use output::print;
use std::io::Write;
use std::process::ExitCode;

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // The library's errors already quote their sources.
            let ours = error.chain().position(|cause| cause.is::<lanewise::Error>());
            let causes = error.chain().take(ours.map_or(usize::MAX, |last| last + 1));
            let text = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
            report(&format!("lanewise: {text}").replace('\n', " "));
            ExitCode::FAILURE
        }
    }
}

/// Unlike `eprintln!`, this does not panic when nobody reads.
fn report(line: &str) {
    writeln!(std::io::stderr(), "{line}").ok();
}

fn run(Arguments { device, command }: Arguments) -> Result<()> {
    let gpu = match command {
        Command::Devices => return list_devices(&device),
        Command::Export(options) => return export(options),
        Command::Demo { picture } => {
            let gpu = Gpu::open_named(&device)?;
            demo::run(&gpu, picture.as_deref())?;
            gpu
        }
        Command::Classify(classification) => {
            let gpu = Gpu::open_named(&device)?;
            classify::run(&gpu, &classification)?;
            gpu
        }
        Command::Array(command) => arrays::run(&command, &device)?,
    };
    report(&format!("{}: {:.3} ms of GPU time", gpu.name(), gpu.busy_time().as_secs_f64() * 1e3));
    Ok(())
}

fn export(options: Exporting) -> Result<()> {
    let export = Export::new(options.lang, options.group_size, options.number, options.ops);
    let export = options.team.into_iter().fold(export, Export::only);
    let export = options.emulated_waves.into_iter().fold(export, Export::emulated_waves);
    let source = export.items(options.items).prefix(options.prefix).source()?;
    match options.output {
        Some(path) => output::Outputs::default().text(&path, &source)?.commit(),
        None => print(source),
    }
}

fn list_devices(wanted: &str) -> Result<()> {
    let chosen = DeviceInfo::find(wanted)?;
    for device in lanewise::devices() {
        let mark = if device.id == chosen.id { '*' } else { ' ' };
        let details = device.open().map_or_else(|error| error.to_string(), |gpu| describe(&gpu));
        print(format_args!("{mark} {:9} {}: {details}\n", device.id, device.name))?;
    }
    Ok(())
}

fn describe(gpu: &Gpu) -> String {
    let capabilities = gpu.capabilities();
    let emulated = capabilities.waves.is_emulated();
    format!(
        "{}waves of {}, groups of {} with {} KiB shared, up to {} 32-bit items{}{}",
        if emulated { "emulated " } else { "" },
        capabilities.waves.expected_width(),
        capabilities.group_threads,
        capabilities.shared_bytes / 1024,
        capabilities.max_items(4),
        if capabilities.arithmetic.int64 { ", 64-bit integers" } else { "" },
        if capabilities.arithmetic.float64 { ", f64" } else { "" },
    )
}
