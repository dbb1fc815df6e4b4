//! The throughput of `sort-u32` against size, from the benchmark's JSON.

use crate::report::{Measured, Report};
use anyhow::Result;
use plotters::prelude::*;
use std::path::Path;

const OURS: RGBColor = RGBColor(0, 94, 184);
const PEER: RGBColor = RGBColor(213, 94, 0);

pub fn draw(json: &Path, svg: &Path) -> Result<()> {
    let report: Report = serde_json::from_slice(&std::fs::read(json)?)?;
    let rows = Vec::from_iter(
        report.rows.iter().filter(|row| row.name == "sort-u32" && row.data == "uniform"),
    );
    let rate = |row: &Measured, ms: f64| ((row.n as f64).log2(), row.n as f64 / ms / 1e6);
    let (width, height) = rows
        .iter()
        .map(|row| rate(row, row.ms))
        .fold((1.0, 1.0), |(x, y), point| (point.0.max(x), point.1.max(y)));

    let canvas = SVGBackend::new(svg, (880, 380)).into_drawing_area();
    canvas.fill(&WHITE)?;
    for (panel, (backend, title)) in
        canvas.split_evenly((1, 2)).iter().zip([("cuda", "CUDA"), ("wgpu", "wgpu")])
    {
        let rows =
            Vec::from_iter(rows.iter().filter(|row| row.backend == backend && row.n >= 1 << 10));
        let mut chart = ChartBuilder::on(panel)
            .caption(title, ("sans-serif", 20))
            .margin(14)
            .x_label_area_size(40)
            .y_label_area_size(50)
            .build_cartesian_2d(10.0..width, 0.0..1.05 * height)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .x_labels(6)
            .x_label_formatter(&|bits| format!("2^{bits}"))
            .y_label_formatter(&|rate| format!("{rate}"))
            .label_style(("sans-serif", 15))
            .x_desc("uniform u32 keys")
            .y_desc("billion keys a second")
            .draw()?;
        let ours = Vec::from_iter(rows.iter().map(|row| rate(row, row.ms)));
        let theirs = Vec::from_iter(rows.iter().filter_map(|row| Some(rate(row, row.peer_ms?))));
        let peer = rows.iter().find_map(|row| row.peer.as_deref()).unwrap_or("no peer");
        for (name, points, colour) in [("Lanewise", ours, OURS), (peer, theirs, PEER)] {
            let style = colour.stroke_width(2);
            let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style);
            chart.draw_series(LineSeries::new(points, style))?.label(name).legend(key);
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 15))
            .draw()?;
    }
    Ok(canvas.present()?)
}
