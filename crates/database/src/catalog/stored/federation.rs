//! The stored forms of a connection and a pipe.

use serde::{Deserialize, Serialize};
use weir_link::Choices;
use weir_plan::ObjectId;
use weir_storage::{Position, TableId};
use weir_types::Timestamp;

use crate::catalog::{Address, ConnectionEntry, Duty, FlowInput, Pipe, Sealed, Setting};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredConnection {
    schema: String,
    name: String,
    kind: String,
    options: Vec<(String, StoredSetting)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredSetting {
    Plain(String),
    Hidden { shown: String, value: String },
    Secret(u32),
    Connection(u32),
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredPipe {
    schema: String,
    name: String,
    duty: StoredDuty,
    connection: u32,
    end: u32,
    is_into_schema: bool,
    inputs: Vec<(u32, u64)>,
    uses: Vec<u32>,
    options: Vec<(String, String)>,
    settings: Vec<(String, String)>,
    token: String,
    state: u32,
    is_paused: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredDuty {
    Source,
    Sink,
    View,
    Matcher,
    Remnant { was: Box<StoredDuty>, address: StoredAddress, since: i64 },
}

#[derive(Serialize, Deserialize)]
struct StoredAddress {
    name: String,
    kind: String,
    plain: Vec<(String, String)>,
    sealed: Vec<(String, String)>,
    exchange: Option<Box<StoredAddress>>,
}

impl StoredConnection {
    pub fn new(ConnectionEntry { schema, name, kind, options, .. }: ConnectionEntry) -> StoredConnection {
        let store = |setting| match setting {
            Setting::Plain(text) => StoredSetting::Plain(text),
            Setting::Hidden { shown, value } => StoredSetting::Hidden { shown, value: value.0 },
            Setting::Secret(id) => StoredSetting::Secret(id.0),
            Setting::Connection(id) => StoredSetting::Connection(id.0),
        };
        StoredConnection { schema, name, kind, options: options.into_iter().map(|it| (it.0, store(it.1))).collect() }
    }

    pub fn load(self, id: ObjectId) -> ConnectionEntry {
        let load = |setting| match setting {
            StoredSetting::Plain(text) => Setting::Plain(text),
            StoredSetting::Hidden { shown, value } => Setting::Hidden { shown, value: Sealed(value) },
            StoredSetting::Secret(id) => Setting::Secret(ObjectId(id)),
            StoredSetting::Connection(id) => Setting::Connection(ObjectId(id)),
        };
        let StoredConnection { schema, name, kind, options } = self;
        ConnectionEntry { id, schema, name, kind, options: options.into_iter().map(|it| (it.0, load(it.1))).collect() }
    }
}

impl StoredPipe {
    pub fn new(pipe: Pipe) -> StoredPipe {
        let Pipe { schema, name, is_into_schema, settings, token, is_paused, .. } = pipe;
        StoredPipe {
            duty: StoredDuty::new(pipe.duty),
            connection: pipe.connection.0,
            end: pipe.end.0,
            inputs: pipe.inputs.iter().map(|input| (input.stream.0, input.since.0)).collect(),
            uses: pipe.uses.iter().map(|id| id.0).collect(),
            options: pipe.options.0,
            state: pipe.state.0,
            schema,
            name,
            is_into_schema,
            settings,
            token,
            is_paused,
        }
    }

    pub fn load(self, id: ObjectId) -> Pipe {
        let StoredPipe { schema, name, is_into_schema, settings, token, is_paused, .. } = self;
        let input = |(stream, since)| FlowInput { stream: ObjectId(stream), since: Position(since) };
        Pipe {
            duty: self.duty.load(),
            connection: ObjectId(self.connection),
            end: ObjectId(self.end),
            inputs: self.inputs.into_iter().map(input).collect(),
            uses: self.uses.into_iter().map(ObjectId).collect(),
            options: Choices(self.options),
            state: TableId(self.state),
            id,
            schema,
            name,
            is_into_schema,
            settings,
            token,
            is_paused,
        }
    }
}

impl StoredDuty {
    fn new(duty: Duty) -> StoredDuty {
        match duty {
            Duty::Source => StoredDuty::Source,
            Duty::Sink => StoredDuty::Sink,
            Duty::View => StoredDuty::View,
            Duty::Matcher => StoredDuty::Matcher,
            Duty::Remnant { was, address, since } => StoredDuty::Remnant {
                was: StoredDuty::new(*was).into(),
                address: StoredAddress::new(address),
                since: since.0,
            },
        }
    }

    fn load(self) -> Duty {
        match self {
            StoredDuty::Source => Duty::Source,
            StoredDuty::Sink => Duty::Sink,
            StoredDuty::View => Duty::View,
            StoredDuty::Matcher => Duty::Matcher,
            StoredDuty::Remnant { was, address, since } => {
                Duty::Remnant { was: was.load().into(), address: address.load(), since: Timestamp(since) }
            }
        }
    }
}

impl StoredAddress {
    fn new(Address { name, kind, plain, sealed, exchange }: Address) -> StoredAddress {
        let sealed = sealed.into_iter().map(|(option, value)| (option, value.0)).collect();
        StoredAddress { name, kind, plain, sealed, exchange: exchange.map(|it| StoredAddress::new(*it).into()) }
    }

    fn load(self) -> Address {
        let StoredAddress { name, kind, plain, sealed, exchange } = self;
        let sealed = sealed.into_iter().map(|(option, value)| (option, Sealed(value))).collect();
        Address { name, kind, plain, sealed, exchange: exchange.map(|it| it.load().into()) }
    }
}
