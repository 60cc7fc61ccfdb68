//! The clients of other systems, each behind the traits of `weir-link`. They know nothing of how queries run.
//!
//! There is a module for each type of connection. Those on async libraries share one `runtime`, and all share `tls`.

pub mod broker;
pub mod files;
pub mod flink;
pub mod hub;
pub mod mysql;
pub mod odbc;
pub mod postgres;
pub mod runtime;
pub mod sqlite;
pub mod tls;

mod driver;

use std::sync::Arc;

use weir_link::Connector;

/// One for each type of connection.
pub fn connectors() -> Vec<Arc<dyn Connector>> {
    let mut all: Vec<Arc<dyn Connector>> = Vec::new();
    all.extend([Arc::new(postgres::POSTGRES) as _, Arc::new(postgres::WEIR) as _]);

    all.extend([Arc::new(mysql::MySql) as _, Arc::new(odbc::Odbc) as _, Arc::new(sqlite::Sqlite) as _]);

    // files
    all.push(Arc::new(files::Files));

    // kafka, mqtt, webhook
    all.extend([Arc::new(broker::Kafka) as Arc<dyn Connector>, Arc::new(broker::Mqtt), Arc::new(broker::Webhook)]);

    all.push(Arc::new(flink::Flink));

    all.sort_by_key(|connector| connector.kind());
    all
}
