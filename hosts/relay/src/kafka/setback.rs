//! Tells the failures that pass from those that need a person.
//!
//! There is one way to recover: drop the clients and all that was not committed, and join the group again.

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

/// A failure that starting over may cure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Setback(pub String);

pub fn is_setback(error: &anyhow::Error) -> bool {
    error.is::<Setback>() || code_of(error).is_some_and(|code| cure_for(code).is_none())
}

/// Says whether a request about one topic has failed for a reason that is not that topic's.
pub fn is_outage(error: &anyhow::Error) -> bool {
    is_setback(error) && !matches!(code_of(error), Some(Code::InvalidConfig | Code::InvalidPartitions))
}

/// Says whether this user lacks a right.
pub fn is_denial(error: &anyhow::Error) -> bool {
    matches!(
        code_of(error),
        Some(Code::TopicAuthorizationFailed | Code::ClusterAuthorizationFailed | Code::PolicyViolation)
    )
}

/// Spells an error and its causes. Kafka's errors end with their code, and then give it again as their cause.
pub fn spell(error: &anyhow::Error) -> String {
    let kafkas = error.chain().position(|cause| cause.is::<KafkaError>());
    let causes = error.chain().take(kafkas.map_or(usize::MAX, |place| place + 1));
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Adds the cure to an error of Kafka's that has one.
pub fn with_cure(error: anyhow::Error) -> anyhow::Error {
    match code_of(&error).and_then(cure_for) {
        Some(cure) => anyhow::anyhow!("{}\n  {cure}", spell(&error)),
        None => error,
    }
}

/// Says whether an error only reports on a connection, which the client makes again by itself.
pub fn is_about_connection(error: &KafkaError) -> bool {
    use Code::{AllBrokersDown, Authentication, BrokerTransportFailure, OperationTimedOut, Resolve, SSL};
    let KafkaError::MessageConsumption(code) = error else { return false };
    matches!(code, AllBrokersDown | BrokerTransportFailure | Resolve | OperationTimedOut | Authentication | SSL)
}

fn code_of(error: &anyhow::Error) -> Option<Code> {
    match error.downcast_ref() {
        Some(KafkaError::Transaction(cause)) => Some(cause.code()),
        Some(KafkaError::AdminOp(code) | KafkaError::OffsetFetch(code)) => Some(*code),
        Some(KafkaError::MessageConsumptionFatal(code)) => Some(*code),
        Some(KafkaError::ClientConfig(..) | KafkaError::ClientCreation(_) | KafkaError::Nul(_)) => None,
        Some(other) => other.rdkafka_error_code().or(Some(Code::Unknown)),
        None => error.downcast_ref().copied(),
    }
}

fn cure_for(code: Code) -> Option<&'static str> {
    Some(match code {
        Code::TopicAuthorizationFailed
        | Code::GroupAuthorizationFailed
        | Code::ClusterAuthorizationFailed
        | Code::TransactionalIdAuthorizationFailed => "grant this user the rights that docs/relay.md lists",
        Code::InvalidTransactionTimeout => "lower transaction.timeout.ms, with -F or -X",
        Code::InvalidSessionTimeout => "set session.timeout.ms, with -F or -X, to a time that the broker allows",
        Code::InconsistentGroupProtocol | Code::InvalidGroupId => "pass a --group that only these relays use",
        Code::FencedInstanceId => "give each relay a group.instance.id of its own",
        Code::UnsupportedFeature | Code::UnsupportedVersion => "the relay needs Kafka 2.8 or later",
        Code::InvalidTopic | Code::InvalidReplicationFactor | Code::PolicyViolation => {
            "choose a name that the cluster allows, or create the topic yourself"
        }
        _ => return None,
    })
}
