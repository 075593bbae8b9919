//! From a record's bytes to the few fields that the rules look at.

mod assembly;
mod field;
mod headers;
mod key;
mod layout;
mod outline;
mod shape;
mod stencil;

pub use assembly::Assembly;
pub use field::{Field, FieldSet, FlatMember, TRANSACTION_MEMBERS};
pub use headers::{HeaderFields, SERVER_HEADER};
pub use key::key_payload;
pub use layout::{Envelope, Form, Memo, without_branch};
use layout::{Layout, Span};
pub use shape::Shapes;
