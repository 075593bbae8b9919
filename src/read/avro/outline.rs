//! The fast way through Debezium's envelope: one step for each of its fields, and for each of its `source`.

use super::cursor::Cursor;
use super::plan::{Member, Plan, Stretch, Type};
use crate::read::envelope::{Envelope, Memo, Span};
use crate::read::field::{self, Field, TRANSACTION_MEMBERS};
use crate::read::json::number;
use crate::read::names::{self, Assembly};

/// How Avro marks the two branches of `["null", T]`.
const ABSENT: u8 = 0;
const PRESENT: u8 = 2;

#[derive(Debug)]
pub struct Outline {
    steps: Box<[Step]>,
    /// A bit for each field that its steps set.
    fields: u128,
    /// None if a value whose `transaction` is null would hide some names.
    memo: Option<Memo>,
}

/// Where an outline puts a value's fields.
#[derive(Debug)]
pub struct Scratch {
    assembly: Assembly,
    /// Those of the last outline. No other field is set.
    fields: u128,
}

impl Scratch {
    pub const EMPTY: Self = Self { assembly: Assembly::EMPTY, fields: 0 };
}

const _: () = assert!(names::FIELD_COUNT <= u128::BITS as usize);

#[derive(Debug)]
struct Step {
    declared: Type,
    field: Option<Field>,
}

impl Outline {
    /// Returns nothing unless the plan is that of a record with `op` and `source`.
    pub fn of(plan: &Plan) -> Option<Self> {
        let Type::Record(members) = plan.get(plan.root) else { return None };
        let (mut steps, mut has_source) = (Vec::new(), false);
        for member in plan.members(members) {
            match (plan.name(member), plan.get(member.of)) {
                ("source", Type::Record(inner)) if !std::mem::replace(&mut has_source, true) => {
                    let step = |it: &Member| Step { field: names::of_source(plan.name(it)), declared: plan.get(it.of) };
                    steps.extend(plan.members(inner).iter().map(step));
                }
                (name, declared) => steps.push(Step { declared, field: names::of_envelope(name) }),
            }
        }
        let mut transactions = plan.members(members).iter().filter(|member| plan.name(member) == "transaction");
        let memo = transactions.all(|member| is_usual_transaction(plan, plan.get(member.of))).then(Memo::default);
        let fields = steps.iter().filter_map(|step| step.field).fold(0, |all, field| all | 1 << field.number);
        (has_source && fields >> field::OP.number & 1 == 1).then(|| Self { steps: steps.into(), fields, memo })
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.steps)
    }

    /// Returns nothing if `body` does not fit the plan.
    pub fn read<'a>(&'a self, plan: &Plan, body: &'a [u8], scratch: &'a mut Scratch) -> Option<Envelope<'a>> {
        let (mut cursor, Assembly { layout, aside }) = (Cursor::new(plan, body), &mut scratch.assembly);
        if std::mem::replace(&mut scratch.fields, self.fields) != self.fields {
            layout.spans.fill(Span::default());
        }
        aside.clear();
        for step in &self.steps {
            let resolved = cursor.resolve(step.declared)?;
            let Some(field) = step.field else {
                cursor.skip(resolved)?;
                continue;
            };
            if matches!(resolved, Type::String) && !field.is_row {
                let length = cursor.counted()?.len();
                layout.point(field, cursor.at - length..cursor.at, true);
            } else {
                let start = aside.len();
                write(&mut cursor, resolved, aside)?;
                layout.point(field, start..aside.len(), false);
            }
        }
        cursor.finish()?;
        Some(Envelope { layout, value: body, aside, memo: self.memo.as_ref() })
    }
}

fn is_usual_transaction(plan: &Plan, declared: Type) -> bool {
    let is_usual = |resolved| match resolved {
        Type::Record(members) => plan.members(members).iter().all(|it| TRANSACTION_MEMBERS.contains(&plan.name(it))),
        other => other == Type::Null,
    };
    match declared {
        Type::Union(branches) => plan.members(branches).iter().all(|branch| is_usual(plan.get(branch.of))),
        plain => is_usual(plain),
    }
}

/// Writes a plain value as JSON would, and any other as bytes that stand for it.
#[inline(always)]
fn write(cursor: &mut Cursor<'_>, resolved: Type, text: &mut Vec<u8>) -> Option<()> {
    match resolved {
        Type::Null => text.extend(b"null"),
        Type::Integer => number::write(cursor.integer()?, text),
        Type::Boolean => text.extend(if cursor.boolean()? { "true" } else { "false" }.as_bytes()),
        Type::Enum(symbols) => text.extend(cursor.plan.name(cursor.choice(symbols)?).as_bytes()),
        Type::Record(columns) => write_row(cursor, columns, text)?,
        _ => {
            let start = cursor.at;
            cursor.skip(resolved)?;
            text.push(PRESENT);
            text.extend_from_slice(&cursor.bytes[start..cursor.at]);
        }
    }
    Some(())
}

/// Writes a row as Avro would if every column were `["null", T]`, and without the nulls at its end.
///
/// A copy can come under a later schema, in which a column has become optional, gained a default, or been added.
fn write_row(cursor: &mut Cursor<'_>, columns: Stretch, text: &mut Vec<u8>) -> Option<()> {
    text.push(PRESENT);
    let (plan, bytes) = (cursor.plan, cursor.bytes);
    // Most columns are in that form already, and are copied together.
    let (mut copied, mut kept) = (cursor.at, text.len());
    for column in plan.members(columns) {
        let (start, declared) = (cursor.at, plan.get(column.of));
        let resolved = cursor.resolve(declared)?;
        let is_null = matches!(resolved, Type::Null);
        let mark = if is_null { ABSENT } else { PRESENT };
        if !matches!(bytes[start..cursor.at], [written] if written == mark) && !is_choice(plan, declared) {
            if start > copied {
                text.extend_from_slice(&bytes[copied..start]);
            }
            text.push(mark);
            copied = cursor.at;
        }
        cursor.skip(resolved)?;
        if !is_null {
            kept = text.len() + cursor.at - copied;
        }
    }
    text.extend_from_slice(&bytes[copied..cursor.at]);
    text.truncate(kept);
    Some(())
}

/// Says whether a union's branch says more than that there is a value.
fn is_choice(plan: &Plan, declared: Type) -> bool {
    let Type::Union(branches) = declared else { return false };
    plan.members(branches).iter().filter(|branch| plan.get(branch.of) != Type::Null).nth(1).is_some()
}
