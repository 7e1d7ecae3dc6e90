//! Plots, as SVG. Each has its own title and a white ground, so that it can stand alone on any page.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use spatedb_error::{Error, Result};

use super::words::{number, ratio};
use crate::report::{Figure, Report, Row, Slice, Timeline, Unit};

const WIDTH: u32 = 640;
const TITLE_HEIGHT: u32 = 34;
const OURS: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const THEIRS: RGBColor = RGBColor(0xd5, 0x7a, 0x1f);
const INK: RGBColor = RGBColor(0x1d, 0x27, 0x33);
const GRID: RGBColor = RGBColor(0xe6, 0xea, 0xee);
const SHADE: RGBColor = RGBColor(0x87, 0x93, 0xa0);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = std::result::Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub fn figure(figure: &Figure) -> Result<String> {
    match figure.timelines.len() as u32 {
        0 => {
            let unit = figure.rows.first().map_or("", |row| row.unit.symbol());
            canvas(&format!("{} ({unit})", figure.title), 230, |area| bars(area, &figure.rows))
        }
        count => canvas(&format!("{} (latency in ms, over seconds)", figure.title), 160 * count, |area| {
            timelines(area, &figure.timelines)
        }),
    }
}

/// One ratio for each figure: at the most clients or streams, or of the 99th percentile. `None` if there are none.
pub fn summary(report: &Report) -> Result<Option<String>> {
    let figures = report.sections.iter().flat_map(|section| &section.figures);
    let headline = |figure: &Figure| {
        let tail = figure.rows.iter().find(|row| row.unit == Unit::Milliseconds && row.label.ends_with("p99"));
        let row = tail.or(figure.rows.last())?;
        Some((format!("{}: {}", figure.title, row.label), row.ratio?))
    };
    let ratios: Vec<_> = figures.filter_map(headline).collect();
    if ratios.is_empty() {
        return Ok(None);
    }
    let title = format!("Times better than PostgreSQL, on {} cores", report.machine.cores);
    canvas(&title, 24 * ratios.len() as u32 + 16, |area| ratio_bars(area, &ratios)).map(Some)
}

fn canvas(title: &str, height: u32, draw: impl FnOnce(&Area) -> Drawn) -> Result<String> {
    let mut svg = String::new();
    let paint = || {
        let whole = SVGBackend::with_string(&mut svg, (WIDTH, TITLE_HEIGHT + height)).into_drawing_area();
        whole.fill(&WHITE)?;
        let style = ("sans-serif", 18, FontStyle::Bold).into_text_style(&whole).color(&INK);
        whole.draw_text(title, &style, (8, 10))?;
        draw(&whole.margin(TITLE_HEIGHT, 0, 0, 0))?;
        whole.present()
    };
    paint().map_err(|cause| Error::internal(format!("could not draw a plot: {cause}")))?;
    Ok(svg)
}

fn text(color: &'static RGBColor, across: HPos, down: VPos) -> TextStyle<'static> {
    TextStyle::from(("sans-serif", 15)).color(color).pos(Pos::new(across, down))
}

/// A pair of bars for each row, each with its value, and the ratio beside the row's label.
fn bars(area: &Area, rows: &[Row]) -> Drawn {
    let sides = |row: &Row| {
        let theirs = row.postgres.as_ref().map(|theirs| (theirs.value, &THEIRS));
        [(row.spatedb.value, &OURS)].into_iter().chain(theirs).collect::<Vec<_>>()
    };
    let highest = rows.iter().flat_map(sides).fold(f64::MIN_POSITIVE, |highest, (value, _)| highest.max(value));
    let chart = ChartBuilder::on(area)
        .margin(8)
        .margin_top(36)
        .margin_bottom(28)
        .build_cartesian_2d(0.0..rows.len() as f64, 0.0..highest)?;
    let (plot, width) = (chart.plotting_area(), (0.1 * rows.len() as f64).min(0.38));
    for (position, row) in rows.iter().enumerate() {
        let (middle, sides) = (position as f64 + 0.5, sides(row));
        for (side, &(value, color)) in sides.iter().enumerate() {
            let left = middle + width * (side as f64 - sides.len() as f64 / 2.0);
            plot.draw(&Rectangle::new([(left, 0.0), (left + width, value)], color.filled()))?;
            let label = Text::new(number(value), (0, -3), text(color, HPos::Center, VPos::Bottom));
            plot.draw(&(EmptyElement::at((left + width / 2.0, value)) + label))?;
        }
        let label = row.ratio.map_or_else(|| row.label.clone(), |times| format!("{}: {}", row.label, ratio(times)));
        plot.draw(&(EmptyElement::at((middle, 0.0)) + Text::new(label, (0, 8), text(&INK, HPos::Center, VPos::Top))))?;
    }
    plot.draw(&PathElement::new([(0.0, 0.0), (rows.len() as f64, 0.0)], SHADE))?;

    area.draw_text("■ SpateDB", &text(&OURS, HPos::Left, VPos::Top), (8, 0))?;
    if rows.iter().any(|row| row.postgres.is_some()) {
        area.draw_text("■ PostgreSQL", &text(&THEIRS, HPos::Left, VPos::Top), (90, 0))?;
    }
    Ok(())
}

/// The scale is logarithmic, so that a loss is as long as the same gain, to the other side of 1.
fn ratio_bars(area: &Area, ratios: &[(String, f64)]) -> Drawn {
    let (least, most) =
        ratios.iter().fold((1.0_f64, 2.0_f64), |(least, most), (_, times)| (least.min(*times), most.max(*times)));
    let (least, count) = (least.max(0.001), ratios.len() as f64);
    let chart = ChartBuilder::on(area)
        .margin(8)
        .margin_left(310)
        .margin_right(50)
        .build_cartesian_2d((least..most).log_scale(), count..0.0)?;
    let plot = chart.plotting_area();
    for (position, (label, times)) in ratios.iter().enumerate() {
        let (middle, color) = (position as f64 + 0.5, if *times < 1.0 { &THEIRS } else { &OURS });
        plot.draw(&Rectangle::new([(1.0, middle - 0.35), (times.max(least), middle + 0.35)], color.filled()))?;
        let name = Text::new(label.clone(), (-8, 0), text(&INK, HPos::Right, VPos::Center));
        plot.draw(&(EmptyElement::at((least, middle)) + name))?;
        let value = Text::new(ratio(*times), (5, 0), text(color, HPos::Left, VPos::Center));
        plot.draw(&(EmptyElement::at((times.max(1.0), middle)) + value))?;
    }
    plot.draw(&PathElement::new([(1.0, 0.0), (1.0, count)], INK))
}

/// A panel for each, on the same scales.
fn timelines(area: &Area, timelines: &[Timeline]) -> Drawn {
    let slices = || timelines.iter().flat_map(|timeline| &timeline.slices);
    let end = slices().fold(0.1, |end, slice| slice.second.max(end));
    let lowest = slices().fold(1.0, |lowest, slice| slice.median_ms.min(lowest)).max(0.001);
    let highest = slices().fold(10.0, |highest, slice| slice.worst_ms.max(highest));
    let (lowest, highest) = (10_f64.powf(lowest.log10().floor()), 10_f64.powf(highest.log10().ceil()));

    for (panel, timeline) in area.split_evenly((timelines.len(), 1)).iter().zip(timelines) {
        let color = if timeline.is_spatedb { &OURS } else { &THEIRS };
        panel.draw_text(&timeline.label, &text(color, HPos::Left, VPos::Top), (48, 4))?;
        let key = format!("from the top: worst, p99, median; grey: {}", timeline.event);
        panel.draw_text(&key, &text(&SHADE, HPos::Right, VPos::Top), (WIDTH as i32 - 12, 4))?;

        let mut chart = ChartBuilder::on(panel)
            .margin_top(24)
            .margin_right(12)
            .x_label_area_size(26)
            .y_label_area_size(48)
            .build_cartesian_2d(0.0..end, (lowest..highest).log_scale())?;
        let short = |value: &f64| ((value * 1000.0).round() / 1000.0).to_string();
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(SHADE)
            .label_style(("sans-serif", 14));
        mesh.y_labels(7).x_label_formatter(&short).y_label_formatter(&short).draw()?;

        for &(from, to) in &timeline.spans {
            let corners = [(from.min(to - end / 200.0), lowest), (to.min(end), highest)];
            chart.plotting_area().draw(&Rectangle::new(corners, SHADE.mix(0.25).filled()))?;
        }
        let line = |pick: fn(&Slice) -> f64, style: ShapeStyle| {
            let points: Vec<_> = timeline.slices.iter().map(|slice| (slice.second, pick(slice).max(lowest))).collect();
            chart.plotting_area().draw(&PathElement::new(points, style))
        };
        line(|slice| slice.worst_ms, color.mix(0.4).into())?;
        line(|slice| slice.p99_ms, color.stroke_width(2))?;
        line(|slice| slice.median_ms, INK.mix(0.6).into())?;
    }
    Ok(())
}
