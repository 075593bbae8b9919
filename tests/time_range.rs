//! The times of `full-in-range`, as users write them.

use floodmark::dedup::TimeRange;

fn epoch_ms(start: &str) -> Option<i64> {
    TimeRange::parse(start, "9000-01-01", None).ok().map(|range| range.start_ms())
}

#[test]
fn every_common_spelling_gives_the_same_instant() {
    for text in [
        "2026-03-01",
        " 2026-03-01 00:00\r\n",
        "2026/03/01 00:00:00",
        "2026-03-01T00:00:00.000Z",
        "2026-03-01 00:00:00 UTC",
        "2026-03-01 02:00:00 +0200",
        "2026-02-28T19:00:00-05:00",
    ] {
        assert_eq!(epoch_ms(text), Some(1_772_323_200_000), "{text}");
    }
}

#[test]
fn an_ambiguous_or_impossible_time_is_refused() {
    for text in ["01/03/2026", "2026-02-30", "1772323200", "noon", "", "2026-03-01T00:00[Europe/Paris]"] {
        assert_eq!(epoch_ms(text), None, "{text}");
    }
}

#[test]
fn an_empty_range_is_refused() {
    assert!(TimeRange::new(5, 5, None).is_err());
    assert!(TimeRange::new(5, 9, Some(6)).is_err());
}
