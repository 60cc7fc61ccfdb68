//! The tables of TPC-H, and their rows in files that are generated once for each scale.

use std::fmt::Display;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use tempfile::NamedTempFile;
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, PartGenerator, PartSuppGenerator,
    RegionGenerator, SupplierGenerator,
};

use crate::install;

pub struct Table {
    pub name: &'static str,
    /// With no keys, so that neither side has an index.
    columns: &'static str,
    generate: fn(f64, &mut dyn Write) -> Result<()>,
}

pub const TABLES: [Table; 8] = [
    Table {
        name: "region",
        columns: "r_regionkey int, r_name char(25), r_comment varchar(152)",
        generate: |scale, out| write(RegionGenerator::new(scale, 1, 1).iter(), out),
    },
    Table {
        name: "nation",
        columns: "n_nationkey int, n_name char(25), n_regionkey int, n_comment varchar(152)",
        generate: |scale, out| write(NationGenerator::new(scale, 1, 1).iter(), out),
    },
    Table {
        name: "supplier",
        columns: "s_suppkey bigint, s_name char(25), s_address varchar(40), s_nationkey int, s_phone char(15), \
            s_acctbal numeric(15,2), s_comment varchar(101)",
        generate: |scale, out| write(SupplierGenerator::new(scale, 1, 1).iter(), out),
    },
    Table {
        name: "customer",
        columns: "c_custkey bigint, c_name varchar(25), c_address varchar(40), c_nationkey int, c_phone char(15), \
            c_acctbal numeric(15,2), c_mktsegment char(10), c_comment varchar(117)",
        generate: |scale, out| write(CustomerGenerator::new(scale, 1, 1).iter(), out),
    },
    Table {
        name: "part",
        columns: "p_partkey bigint, p_name varchar(55), p_mfgr char(25), p_brand char(10), p_type varchar(25), \
            p_size int, p_container char(10), p_retailprice numeric(15,2), p_comment varchar(23)",
        generate: |scale, out| write(PartGenerator::new(scale, 1, 1).iter(), out),
    },
    Table {
        name: "partsupp",
        columns: "ps_partkey bigint, ps_suppkey bigint, ps_availqty int, ps_supplycost numeric(15,2), \
            ps_comment varchar(199)",
        generate: |scale, out| write(PartSuppGenerator::new(scale, 1, 1).iter(), out),
    },
    Table {
        name: "orders",
        columns: "o_orderkey bigint, o_custkey bigint, o_orderstatus char(1), o_totalprice numeric(15,2), \
            o_orderdate date, o_orderpriority char(15), o_clerk char(15), o_shippriority int, o_comment varchar(79)",
        generate: |scale, out| write(OrderGenerator::new(scale, 1, 1).iter(), out),
    },
    Table {
        name: "lineitem",
        columns: "l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber int, l_quantity numeric(15,2), \
            l_extendedprice numeric(15,2), l_discount numeric(15,2), l_tax numeric(15,2), l_returnflag char(1), \
            l_linestatus char(1), l_shipdate date, l_commitdate date, l_receiptdate date, l_shipinstruct char(25), \
            l_shipmode char(10), l_comment varchar(44)",
        generate: |scale, out| write(LineItemGenerator::new(scale, 1, 1).iter(), out),
    },
];

impl Table {
    pub fn create_statement(&self) -> String {
        format!("CREATE TABLE {} ({} NOT NULL)", self.name, self.columns.replace(", ", " NOT NULL, "))
    }

    /// The file of the rows, with `|` between values.
    pub fn file(&self, scale: f64) -> Result<PathBuf> {
        let folder = install::cache()?.join(format!("tpch-{scale}"));
        let file = folder.join(self.name).with_extension("csv");
        if !file.exists() {
            eprintln!("generating {}", file.display());
            fs::create_dir_all(&folder)?;
            let mut draft = BufWriter::new(NamedTempFile::new_in(&folder)?);
            (self.generate)(scale, &mut draft)?;
            draft.into_inner()?.persist(&file)?;
        }
        Ok(file)
    }
}

fn write(rows: impl Iterator<Item = impl Display>, out: &mut dyn Write) -> Result<()> {
    for row in rows {
        writeln!(out, "{}", row.to_string().trim_end_matches('|'))?;
    }
    Ok(())
}
