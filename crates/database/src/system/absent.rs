//! The catalogs of things that Weir does not have. They are empty, and are there because tools ask for them.

use super::{View, none};

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    // Partitions and inheritance.
    View {
        id: 3350, name: "pg_partitioned_table", rows: none,
        columns: "partrelid oid, partstrat char, partnatts int2, partdefid oid, partattrs int2vector, \
            partclass oidvector, partcollation oidvector, partexprs pg_node_tree",
    },
    View {
        id: 2611, name: "pg_inherits", rows: none,
        columns: "inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool",
    },
    // Foreign data.
    View {
        id: 2328, name: "pg_foreign_data_wrapper", rows: none,
        columns: "oid oid, fdwname name, fdwowner oid, fdwhandler oid, fdwvalidator oid, fdwacl aclitem[], \
            fdwoptions text[]",
    },
    View {
        id: 1417, name: "pg_foreign_server", rows: none,
        columns: "oid oid, srvname name, srvowner oid, srvfdw oid, srvtype text, srvversion text, srvacl aclitem[], \
            srvoptions text[]",
    },
    View {
        id: 3118, name: "pg_foreign_table", rows: none,
        columns: "ftrelid oid, ftserver oid, ftoptions text[]",
    },
    View {
        id: 1418, name: "pg_user_mapping", rows: none,
        columns: "oid oid, umuser oid, umserver oid, umoptions text[]",
    },
    View {
        id: 12327, name: "pg_user_mappings", rows: none,
        columns: "umid oid, srvid oid, srvname name, umuser oid, usename name, umoptions text[]",
    },
    // Replication.
    View {
        id: 6104, name: "pg_publication", rows: none,
        columns: "oid oid, pubname name, pubowner oid, puballtables bool, pubinsert bool, pubupdate bool, \
            pubdelete bool, pubtruncate bool, pubviaroot bool",
    },
    View {
        id: 6237, name: "pg_publication_namespace", rows: none,
        columns: "oid oid, pnpubid oid, pnnspid oid",
    },
    View {
        id: 6106, name: "pg_publication_rel", rows: none,
        columns: "oid oid, prpubid oid, prrelid oid, prqual pg_node_tree, prattrs int2vector",
    },
    View {
        id: 12068, name: "pg_publication_tables", rows: none,
        columns: "pubname name, schemaname name, tablename name, attnames name[], rowfilter text",
    },
    View {
        id: 6100, name: "pg_subscription", rows: none,
        columns: "oid oid, subdbid oid, subskiplsn pg_lsn, subname name, subowner oid, subenabled bool, \
            subbinary bool, substream bool, subtwophasestate char, subdisableonerr bool, subconninfo text, \
            subslotname name, subsynccommit text, subpublications text[]",
    },
    View {
        id: 6102, name: "pg_subscription_rel", rows: none,
        columns: "srsubid oid, srrelid oid, srsubstate char, srsublsn pg_lsn",
    },
    View {
        id: 6000, name: "pg_replication_origin", rows: none,
        columns: "roident oid, roname text",
    },
    View {
        id: 12332, name: "pg_replication_origin_status", rows: none,
        columns: "local_id oid, external_id text, remote_lsn pg_lsn, local_lsn pg_lsn",
    },
    View {
        id: 12257, name: "pg_replication_slots", rows: none,
        columns: "slot_name name, plugin name, slot_type text, datoid oid, database name, temporary bool, \
            active bool, active_pid int4, xmin xid, catalog_xmin xid, restart_lsn pg_lsn, \
            confirmed_flush_lsn pg_lsn, wal_status text, safe_wal_size int8, two_phase bool",
    },
    View {
        id: 12227, name: "pg_stat_replication", rows: none,
        columns: "pid int4, usesysid oid, usename name, application_name text, client_addr inet, \
            client_hostname text, client_port int4, backend_start timestamptz, backend_xmin xid, state text, \
            sent_lsn pg_lsn, write_lsn pg_lsn, flush_lsn pg_lsn, replay_lsn pg_lsn, write_lag interval, \
            flush_lag interval, replay_lag interval, sync_priority int4, sync_state text, reply_time timestamptz",
    },
    View {
        id: 12262, name: "pg_stat_replication_slots", rows: none,
        columns: "slot_name text, spill_txns int8, spill_count int8, spill_bytes int8, stream_txns int8, \
            stream_count int8, stream_bytes int8, total_txns int8, total_bytes int8, stats_reset timestamptz",
    },
    View {
        id: 12244, name: "pg_stat_subscription", rows: none,
        columns: "subid oid, subname name, pid int4, relid oid, received_lsn pg_lsn, last_msg_send_time timestamptz, \
            last_msg_receipt_time timestamptz, latest_end_lsn pg_lsn, latest_end_time timestamptz",
    },
    View {
        id: 12336, name: "pg_stat_subscription_stats", rows: none,
        columns: "subid oid, subname name, apply_error_count int8, sync_error_count int8, stats_reset timestamptz",
    },
    View {
        id: 12236, name: "pg_stat_wal_receiver", rows: none,
        columns: "pid int4, status text, receive_start_lsn pg_lsn, receive_start_tli int4, written_lsn pg_lsn, \
            flushed_lsn pg_lsn, received_tli int4, last_msg_send_time timestamptz, \
            last_msg_receipt_time timestamptz, latest_end_lsn pg_lsn, latest_end_time timestamptz, slot_name text, \
            sender_host text, sender_port int4, conninfo text",
    },
    // Large objects.
    View {
        id: 2613, name: "pg_largeobject", rows: none,
        columns: "loid oid, pageno int4, data bytea",
    },
    View {
        id: 2995, name: "pg_largeobject_metadata", rows: none,
        columns: "oid oid, lomowner oid, lomacl aclitem[]",
    },
    // Security labels, and privileges on settings.
    View {
        id: 3596, name: "pg_seclabel", rows: none,
        columns: "objoid oid, classoid oid, objsubid int4, provider text, label text",
    },
    View {
        id: 12099, name: "pg_seclabels", rows: none,
        columns: "objoid oid, classoid oid, objsubid int4, objtype text, objnamespace oid, objname text, \
            provider text, label text",
    },
    View {
        id: 3592, name: "pg_shseclabel", rows: none,
        columns: "objoid oid, classoid oid, provider text, label text",
    },
    View {
        id: 6243, name: "pg_parameter_acl", rows: none,
        columns: "oid oid, parname text, paracl aclitem[]",
    },
    // Code that extends the server.
    View {
        id: 2603, name: "pg_amproc", rows: none,
        columns: "oid oid, amprocfamily oid, amproclefttype oid, amprocrighttype oid, amprocnum int2, amproc regproc",
    },
    View {
        id: 2607, name: "pg_conversion", rows: none,
        columns: "oid oid, conname name, connamespace oid, conowner oid, conforencoding int4, contoencoding int4, \
            conproc regproc, condefault bool",
    },
    View {
        id: 3466, name: "pg_event_trigger", rows: none,
        columns: "oid oid, evtname name, evtevent name, evtowner oid, evtfoid oid, evtenabled char, evttags text[]",
    },
    View {
        id: 3576, name: "pg_transform", rows: none,
        columns: "oid oid, trftype oid, trflang oid, trffromsql regproc, trftosql regproc",
    },
    View {
        id: 12023, name: "pg_rules", rows: none,
        columns: "schemaname name, tablename name, rulename name, definition text",
    },
    // Two-phase commit.
    View {
        id: 12090, name: "pg_prepared_xacts", rows: none,
        columns: "transaction xid, gid text, prepared timestamptz, owner name, database name",
    },
    // PostgreSQL's configuration files.
    View {
        id: 12110, name: "pg_file_settings", rows: none,
        columns: "sourcefile text, sourceline int4, seqno int4, name text, setting text, applied bool, error text",
    },
    View {
        id: 12114, name: "pg_hba_file_rules", rows: none,
        columns: "line_number int4, type text, database text[], user_name text[], address text, netmask text, \
            auth_method text, options text[], error text",
    },
    View {
        id: 12118, name: "pg_ident_file_mappings", rows: none,
        columns: "line_number int4, map_name text, sys_name text, pg_username text, error text",
    },
    // What is not measured: progress, calls of functions, and columns taken together.
    View {
        id: 12297, name: "pg_stat_progress_analyze", rows: none,
        columns: "pid int4, datid oid, datname name, relid oid, phase text, sample_blks_total int8, \
            sample_blks_scanned int8, ext_stats_total int8, ext_stats_computed int8, child_tables_total int8, \
            child_tables_done int8, current_child_table_relid oid",
    },
    View {
        id: 12317, name: "pg_stat_progress_basebackup", rows: none,
        columns: "pid int4, phase text, backup_total int8, backup_streamed int8, tablespaces_total int8, \
            tablespaces_streamed int8",
    },
    View {
        id: 12307, name: "pg_stat_progress_cluster", rows: none,
        columns: "pid int4, datid oid, datname name, relid oid, command text, phase text, cluster_index_relid oid, \
            heap_tuples_scanned int8, heap_tuples_written int8, heap_blks_total int8, heap_blks_scanned int8, \
            index_rebuild_count int8",
    },
    View {
        id: 12322, name: "pg_stat_progress_copy", rows: none,
        columns: "pid int4, datid oid, datname name, relid oid, command text, type text, bytes_processed int8, \
            bytes_total int8, tuples_processed int8, tuples_excluded int8",
    },
    View {
        id: 12312, name: "pg_stat_progress_create_index", rows: none,
        columns: "pid int4, datid oid, datname name, relid oid, index_relid oid, command text, phase text, \
            lockers_total int8, lockers_done int8, current_locker_pid int8, blocks_total int8, blocks_done int8, \
            tuples_total int8, tuples_done int8, partitions_total int8, partitions_done int8",
    },
    View {
        id: 12302, name: "pg_stat_progress_vacuum", rows: none,
        columns: "pid int4, datid oid, datname name, relid oid, phase text, heap_blks_total int8, \
            heap_blks_scanned int8, heap_blks_vacuumed int8, index_vacuum_count int8, max_dead_tuples int8, \
            num_dead_tuples int8",
    },
    View {
        id: 12275, name: "pg_stat_user_functions", rows: none,
        columns: "funcid oid, schemaname name, funcname name, calls int8, total_time float8, self_time float8",
    },
    View {
        id: 12280, name: "pg_stat_xact_user_functions", rows: none,
        columns: "funcid oid, schemaname name, funcname name, calls int8, total_time float8, self_time float8",
    },
    View {
        id: 3429, name: "pg_statistic_ext_data", rows: none,
        columns: "stxoid oid, stxdinherit bool, stxdndistinct pg_ndistinct, stxddependencies pg_dependencies, \
            stxdmcv pg_mcv_list, stxdexpr text[]",
    },
    View {
        id: 12058, name: "pg_stats_ext", rows: none,
        columns: "schemaname name, tablename name, statistics_schemaname name, statistics_name name, \
            statistics_owner name, attnames name[], exprs text[], kinds char[], inherited bool, \
            n_distinct pg_ndistinct, dependencies pg_dependencies, most_common_vals text[], \
            most_common_val_nulls bool[], most_common_freqs float8[], most_common_base_freqs float8[]",
    },
    View {
        id: 12063, name: "pg_stats_ext_exprs", rows: none,
        columns: "schemaname name, tablename name, statistics_schemaname name, statistics_name name, \
            statistics_owner name, expr text, inherited bool, null_frac float4, avg_width int4, n_distinct float4, \
            most_common_vals text[], most_common_freqs float4[], histogram_bounds text[], correlation float4, \
            most_common_elems text[], most_common_elem_freqs float4[], elem_count_histogram float4[]",
    },
    // PostgreSQL's own machinery.
    View {
        id: 12138, name: "pg_backend_memory_contexts", rows: none,
        columns: "name text, ident text, parent text, level int4, total_bytes int8, total_nblocks int8, \
            free_bytes int8, free_chunks int8, used_bytes int8",
    },
    View {
        id: 12130, name: "pg_config", rows: none,
        columns: "name text, setting text",
    },
    View {
        id: 12134, name: "pg_shmem_allocations", rows: none,
        columns: "name text, off int8, size int8, allocated_size int8",
    },
    View {
        id: 12285, name: "pg_stat_archiver", rows: none,
        columns: "archived_count int8, last_archived_wal text, last_archived_time timestamptz, failed_count int8, \
            last_failed_wal text, last_failed_time timestamptz, stats_reset timestamptz",
    },
    View {
        id: 12289, name: "pg_stat_bgwriter", rows: none,
        columns: "checkpoints_timed int8, checkpoints_req int8, checkpoint_write_time float8, \
            checkpoint_sync_time float8, buffers_checkpoint int8, buffers_clean int8, maxwritten_clean int8, \
            buffers_backend int8, buffers_backend_fsync int8, buffers_alloc int8, stats_reset timestamptz",
    },
    View {
        id: 12240, name: "pg_stat_recovery_prefetch", rows: none,
        columns: "stats_reset timestamptz, prefetch int8, hit int8, skip_init int8, skip_new int8, skip_fpw int8, \
            skip_rep int8, wal_distance int4, block_distance int4, io_depth int4",
    },
    View {
        id: 12232, name: "pg_stat_slru", rows: none,
        columns: "name text, blks_zeroed int8, blks_hit int8, blks_read int8, blks_written int8, blks_exists int8, \
            flushes int8, truncates int8, stats_reset timestamptz",
    },
    View {
        id: 12293, name: "pg_stat_wal", rows: none,
        columns: "wal_records int8, wal_fpi int8, wal_bytes numeric, wal_buffers_full int8, wal_write int8, \
            wal_sync int8, wal_write_time float8, wal_sync_time float8, stats_reset timestamptz",
    },
];
