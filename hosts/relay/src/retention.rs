//! How long a topic keeps its records. A record keeps its timestamp, so an output that keeps less than its input can
//! delete an old record as soon as it has been written.

use crate::kafka::admin::Settings as TopicSettings;

/// For each of these, a larger number keeps more, and -1 keeps all.
const LIMITS: [&str; 3] = ["max.message.bytes", "delete.retention.ms", "min.compaction.lag.ms"];
const RETENTIONS: [&str; 2] = ["retention.ms", "retention.bytes"];

/// Room for the headers that a dropped or annotated record gains.
const NOTES_BYTES: i64 = 1 << 10;

/// Returns how much of `name`, one of the retentions, a topic keeps, unless that is everything.
fn kept(settings: &TopicSettings, name: &str) -> Option<i64> {
    number(settings, name).filter(|&most| most >= 0 && has_policy(settings, "delete"))
}

fn number(settings: &TopicSettings, name: &str) -> Option<i64> {
    settings.get(name)?.parse().ok()
}

fn has_policy(settings: &TopicSettings, policy: &str) -> bool {
    settings.get("cleanup.policy").is_some_and(|policies| policies.split(',').any(|it| it.trim() == policy))
}

/// Returns the settings of a topic that keeps whatever any of the `inputs` keeps.
pub fn for_output(inputs: &[&TopicSettings]) -> TopicSettings {
    let mut settings = TopicSettings::from([("message.timestamp.type".into(), "CreateTime".into())]);
    for name in LIMITS {
        let most = inputs.iter().filter_map(|input| number(input, name)).max();
        settings.extend(most.map(|most| (name.into(), most.to_string())));
    }
    for name in RETENTIONS {
        let most = inputs.iter().try_fold(0, |most, input| Some(kept(input, name)?.max(most)));
        settings.insert(name.into(), most.unwrap_or(-1).to_string());
    }
    let shared = ["compact", "delete"].into_iter().filter(|policy| inputs.iter().all(|it| has_policy(it, policy)));
    let policy = Some(shared.collect::<Vec<_>>().join(",")).filter(|policy| !policy.is_empty());
    settings.insert("cleanup.policy".into(), policy.unwrap_or("delete".into()));
    settings
}

/// As [`for_output`], for dropped records. Compaction would keep only each key's last record.
pub fn for_dropped(inputs: &[&TopicSettings]) -> TopicSettings {
    let mut settings = for_output(inputs);
    settings.insert("cleanup.policy".into(), "delete".into());
    with_room_for_notes(settings)
}

pub fn with_room_for_notes(mut settings: TopicSettings) -> TopicSettings {
    let room = number(&settings, "max.message.bytes").map(|most| (most + NOTES_BYTES).min(i32::MAX.into()));
    settings.extend(room.map(|bytes| ("max.message.bytes".into(), bytes.to_string())));
    settings
}

/// Returns the age past which `output` deletes a record that `input` keeps, if there is one.
pub fn shorter_life_ms(input: &TopicSettings, output: &TopicSettings) -> Option<i64> {
    let goes_by_record = output.get("message.timestamp.type").is_none_or(|kind| kind == "CreateTime");
    let is_shorter = |&life_ms: &i64| kept(input, "retention.ms").is_none_or(|input_ms| life_ms < input_ms);
    kept(output, "retention.ms").filter(|life_ms| goes_by_record && is_shorter(life_ms))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topic(policy: &str, retention_ms: i64) -> TopicSettings {
        let numbers = [("retention.ms", retention_ms), ("retention.bytes", -1), ("max.message.bytes", retention_ms)];
        let numbers = numbers.map(|(name, number)| (name.into(), number.to_string()));
        numbers.into_iter().chain([("cleanup.policy".into(), policy.into())]).collect()
    }

    fn shown(settings: &TopicSettings) -> [&str; 3] {
        ["cleanup.policy", "retention.ms", "max.message.bytes"].map(|name| settings[name].as_str())
    }

    #[test]
    fn an_output_of_several_inputs_keeps_what_any_of_them_keeps() {
        let (short, long, compacted) = (topic("delete", 5), topic("compact,delete", 9), topic("compact", 7));
        assert_eq!(shown(&for_output(&[&long])), ["compact,delete", "9", "9"]);
        assert_eq!(shown(&for_output(&[&short, &long])), ["delete", "9", "9"]);
        assert_eq!(shown(&for_output(&[&long, &compacted])), ["compact", "-1", "9"]);
        assert_eq!(shown(&for_output(&[&short, &compacted])), ["delete", "-1", "7"]);
        assert_eq!(shown(&for_dropped(&[&compacted])), ["delete", "-1", "1031"]);
    }

    #[test]
    fn only_an_output_that_deletes_sooner_by_the_records_time_has_a_shorter_life() {
        let mut appended = topic("delete", 5);
        appended.insert("message.timestamp.type".into(), "LogAppendTime".into());
        let outputs = [topic("delete", 5), topic("delete", 9), topic("delete", -1), topic("compact", 5), appended];
        let lives = |input| outputs.each_ref().map(|output| shorter_life_ms(&input, output));
        assert_eq!(lives(topic("delete", 9)), [Some(5), None, None, None, None]);
        assert_eq!(lives(topic("compact", 1)), [Some(5), Some(9), None, None, None]);
    }
}
