//! The calls of librdkafka that its Rust binding lacks. All of the relay's unsafe code is here.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::time::Duration;
use std::{ptr, slice};

use anyhow::Result;
use rdkafka::ClientContext;
use rdkafka::bindings as c;
use rdkafka::client::Client;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::message::BorrowedMessage;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Topic {
    /// Differs once a topic has been deleted and made again.
    pub id: String,
    pub partitions: i32,
}

/// Destroys what librdkafka has handed over.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: each pointer is paired with its own destructor, and has no other owner.
            unsafe { self.1(self.0) }
        }
    }
}

/// Returns each topic's name and description. The names must differ from each other.
pub fn describe_topics(
    client: &Client<impl ClientContext>,
    names: &[&str],
    timeout: Duration,
) -> Result<Vec<(String, Result<Topic, Code>)>> {
    let names = names.iter().map(|&name| CString::new(name)).collect::<Result<Vec<_>, _>>()?;
    let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    // SAFETY: the request copies the names. All that is read belongs to `event`, and is copied before that is dropped.
    unsafe {
        let topics = c::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
        let topics = Owned(topics, c::rd_kafka_TopicCollection_destroy);
        let event = answer_to(client, timeout, |queue| {
            c::rd_kafka_DescribeTopics(client.native_ptr(), topics.0, ptr::null(), queue)
        })?;
        let mut count = 0;
        let all =
            c::rd_kafka_DescribeTopics_result_topics(c::rd_kafka_event_DescribeTopics_result(event.0), &mut count);
        let text = |text| CStr::from_ptr(text).to_string_lossy().into_owned();
        let describe = |topic| match c::rd_kafka_error_code(c::rd_kafka_TopicDescription_error(topic)).into() {
            Code::NoError => {
                let mut partitions = 0;
                c::rd_kafka_TopicDescription_partitions(topic, &mut partitions);
                let id = text(c::rd_kafka_Uuid_base64str(c::rd_kafka_TopicDescription_topic_id(topic)));
                Ok(Topic { id, partitions: partitions as i32 })
            }
            code => Err(code),
        };
        Ok((0..count)
            .map(|it| *all.add(it))
            .map(|it| (text(c::rd_kafka_TopicDescription_name(it)), describe(it)))
            .collect())
    }
}

/// Returns the partitions that a group's members have been given, unless it is in the middle of a rebalance.
pub fn assigned_partitions(
    client: &Client<impl ClientContext>,
    group: &str,
    timeout: Duration,
) -> Result<Option<BTreeSet<(String, i32)>>> {
    let group = CString::new(group)?;
    let mut groups = [group.as_ptr()];
    // SAFETY: the request copies the name. All that is read belongs to `event`, and is copied before that is dropped.
    unsafe {
        let event = answer_to(client, timeout, |queue| {
            c::rd_kafka_DescribeConsumerGroups(client.native_ptr(), groups.as_mut_ptr(), 1, ptr::null(), queue);
        })?;
        let (result, mut count) = (c::rd_kafka_event_DescribeConsumerGroups_result(event.0), 0);
        let all = c::rd_kafka_DescribeConsumerGroups_result_groups(result, &mut count);
        let is_stable = |&group: &_| {
            c::rd_kafka_ConsumerGroupDescription_state(group)
                == c::rd_kafka_consumer_group_state_t::RD_KAFKA_CONSUMER_GROUP_STATE_STABLE
        };
        let Some(group) = (count > 0).then(|| *all).filter(is_stable) else { return Ok(None) };
        let mut assigned = BTreeSet::new();
        for member in 0..c::rd_kafka_ConsumerGroupDescription_member_count(group) {
            let assignment =
                c::rd_kafka_MemberDescription_assignment(c::rd_kafka_ConsumerGroupDescription_member(group, member));
            let Some(list) = c::rd_kafka_MemberAssignment_partitions(assignment).as_ref() else { continue };
            let partitions = (0..list.cnt as usize).map(|index| &*list.elems.add(index));
            assigned
                .extend(partitions.map(|it| (CStr::from_ptr(it.topic).to_string_lossy().into_owned(), it.partition)));
        }
        Ok(Some(assigned))
    }
}

/// Waits for the answer to the request that `send` makes with the queue that it is given.
fn answer_to(
    client: &Client<impl ClientContext>,
    timeout: Duration,
    send: impl FnOnce(*mut c::rd_kafka_queue_t),
) -> Result<Owned<c::rd_kafka_event_t>> {
    // SAFETY: the client is alive, and an event is asked for its error only if there is one.
    unsafe {
        let queue = Owned(c::rd_kafka_queue_new(client.native_ptr()), c::rd_kafka_queue_destroy);
        send(queue.0);
        let event = Owned(c::rd_kafka_queue_poll(queue.0, timeout.as_millis().try_into()?), c::rd_kafka_event_destroy);
        match if event.0.is_null() { Code::OperationTimedOut } else { c::rd_kafka_event_error(event.0).into() } {
            Code::NoError => Ok(event),
            code => Err(code.into()),
        }
    }
}

/// Returns a consumer's generation in its group, if it still has one.
pub fn generation(client: &Client<impl ClientContext>) -> Option<i32> {
    // SAFETY: the client is alive, and the metadata is read only if there is any.
    unsafe {
        let metadata = c::rd_kafka_consumer_group_metadata(client.native_ptr());
        let metadata = Owned(metadata, c::rd_kafka_consumer_group_metadata_destroy);
        let generation = (!metadata.0.is_null()).then(|| c::rd_kafka_consumer_group_metadata_generation_id(metadata.0));
        generation.filter(|&generation| generation >= 0)
    }
}

/// Returns where a partition ended at the last fetch. It sends no request.
pub fn last_known_end(client: &Client<impl ClientContext>, topic: &str, partition: i32) -> Option<i64> {
    let (topic, mut start, mut end) = (CString::new(topic).ok()?, -1, -1);
    // SAFETY: every pointer outlives the call.
    unsafe { c::rd_kafka_get_watermark_offsets(client.native_ptr(), topic.as_ptr(), partition, &mut start, &mut end) };
    (end >= 0).then_some(end)
}

/// Hands `take` each header's name and value. The binding's iterator panics at a name that is not UTF-8.
pub fn for_each_header(message: &BorrowedMessage<'_>, mut take: impl FnMut(&[u8], &[u8])) {
    let (mut headers, mut name, mut value, mut size) = (ptr::null_mut(), ptr::null(), ptr::null(), 0);
    // SAFETY: the headers belong to the message, and each pointer is read only after a call that has set it.
    unsafe {
        if Code::from(c::rd_kafka_message_headers(message.ptr(), &mut headers)) != Code::NoError {
            return;
        }
        for index in 0..c::rd_kafka_header_cnt(headers) {
            c::rd_kafka_header_get_all(headers, index, &mut name, &mut value, &mut size);
            let value = if value.is_null() { &[] } else { slice::from_raw_parts(value.cast(), size) };
            take(CStr::from_ptr(name).to_bytes(), value);
        }
    }
}
