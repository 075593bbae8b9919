//! The README's chart.

const ROW: usize = 28;
const LABEL_WIDTH: f64 = 120.0;
const LONGEST_BAR: f64 = 430.0;

/// Draws records for each CPU second as bars, the longest first. The first of `bars` is floodmark's.
pub fn svg(bars: &[(&str, f64)]) -> String {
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
