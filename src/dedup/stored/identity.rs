//! Notices when a state was written with other settings for what names a change.

use super::journal::Journal;
use super::v2;
use crate::change::{Identity, Locator};
use crate::dedup::history::by_partition::Memory;
use crate::dedup::{Error, Notice};

/// Makes `identity` that of the state, and returns a notice if that changes which members are ignored.
///
/// Another position or event id leaves nothing in the state that could prove a repeat, and is most likely a forgotten
/// flag. But a user who finds a member that differs in copies must be able to add it.
pub fn adopt_identity(
    memory: &mut Memory,
    journal: &mut Journal,
    identity: &Identity,
) -> Result<Option<Notice>, Error> {
    let spell = |places: &[Locator]| Vec::from_iter(places.iter().map(Locator::to_string));
    let (position, event_id) = (spell(identity.position()), identity.event_id().map(Locator::to_string));
    let mut wanted = v2::Identity { position, event_id, ignored: spell(identity.ignored()) };
    wanted.ignored.sort_unstable();
    wanted.ignored.dedup();

    let names_otherwise = |it: &&v2::Identity| (&it.position, &it.event_id) != (&wanted.position, &wanted.event_id);
    if let Some(stored) = journal.identities.iter().find(names_otherwise) {
        let (stored, wanted) = (describe(stored), describe(&wanted));
        return Err(Error::Conflict(format!(
            "the state was written with {stored}, and proves nothing with {wanted}; \
             keep to the former, reset its topics, or start a new state"
        )));
    }
    let changed = journal.identities.iter().find(|stored| stored.ignored != wanted.ignored);
    let notice = changed.map(|stored| Notice::IgnoreChanged(stored.ignored.join(", ")));
    // Some copies now look new, so the known changes that follow them must not be dropped.
    for partition in (0..memory.partitions.all.len()).filter(|_| notice.is_some()) {
        memory.partitions.touch(partition).state.doubt_everything(memory.window.clock());
    }
    journal.identities = vec![wanted];
    Ok(notice)
}

fn describe(identity: &v2::Identity) -> String {
    let position = identity.position.iter().map(|place| format!("position {place:?}"));
    let parts = Vec::from_iter(position.chain(identity.event_id.iter().map(|place| format!("event-id {place:?}"))));
    if parts.is_empty() { "neither position nor event-id".into() } else { parts.join(" and ") }
}
