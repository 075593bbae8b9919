//! The README's chart.

use anyhow::{Context, Result, ensure};

const ROW: usize = 28;
const LABEL_WIDTH: f64 = 120.0;
const LONGEST_BAR: f64 = 430.0;

/// The length of the stream in the manual's table.
const RECORDS: f64 = 1e6;

/// Draws the rows for bare values, from the manual's table of peers.
pub fn of_table(page: &str) -> Result<String> {
    let from_bare = &page[page.find("| bare, ").context("the page has no row for bare values")?..];
    let (mut bars, rows) = (Vec::new(), from_bare.lines().map(|row| Vec::from_iter(row.split('|').map(str::trim))));
    for cells in rows {
        let ["", form, program, cpu_s, ..] = cells[..] else { break };
        if !bars.is_empty() && !form.is_empty() {
            break;
        }
        let median: f64 = cpu_s.split(' ').next().unwrap_or_default().parse().context("a CPU time is no number")?;
        bars.push((program, RECORDS / median));
    }
    bars.retain(|(program, _)| !["wc -l", "its rules, natively"].contains(program));
    ensure!(bars.len() > 1, "the table has no peers");
    Ok(svg(&bars))
}

/// Draws records for each CPU second as bars, the longest first. The first of `bars` is floodmark's.
fn svg(bars: &[(&str, f64)]) -> String {
    let mut sorted = bars.to_vec();
    sorted.sort_by(|left, right| right.1.total_cmp(&left.1));
    let height = 44 + ROW * bars.len();
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" font-family="sans-serif" font-size="14" fill="#24292f">
<rect width="640" height="{height}" rx="6" fill="#fff"/>
<text x="12" y="24" font-weight="bold">Thousands of Debezium records for each CPU second (more is better)</text>
"##
    );
    for (number, &(name, rate)) in sorted.iter().enumerate() {
        let (top, width) = (38 + ROW * number, (LONGEST_BAR * rate / sorted[0].1).max(1.0));
        let (baseline, colour) = (top + 15, if name == bars[0].0 { "#0969da" } else { "#8c959f" });
        let (name_end, figure_start) = (LABEL_WIDTH - 8.0, LABEL_WIDTH + width + 8.0);
        svg += &format!(
            r#"<text x="{name_end}" y="{baseline}" text-anchor="end">{name}</text>
<rect x="{LABEL_WIDTH}" y="{top}" width="{width:.0}" height="20" fill="{colour}"/>
<text x="{figure_start:.0}" y="{baseline}">{:.0}</text>
"#,
            rate / 1_000.0
        );
    }
    svg + "</svg>\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_chart_is_that_of_the_manuals_table() {
        let drawn = super::of_table(include_str!("../../../docs/speed.md")).unwrap();
        assert!(drawn == include_str!("../../../docs/speed.svg"), "run: make bench-program BENCH=chart");
    }
}
