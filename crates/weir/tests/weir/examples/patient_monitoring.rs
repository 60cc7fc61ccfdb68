//! `examples/patient_monitoring.sql`, against a plain query over its readings, and on planted cases.

use super::Example;

/// Uses neither a window nor `_late`: a reading counts unless an earlier batch had one over ten seconds after it.
const ALERTS: &str = "
    WITH batches AS (
        SELECT _batch AS batch, max(max(at)) OVER (ORDER BY _batch ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS clock
        FROM vitals GROUP BY _batch),
    minutes AS (
        SELECT date_bin('30 seconds', at, '2000-01-01') + ahead AS ends, patient, sign, array_agg(value ORDER BY value) AS sorted
        FROM vitals JOIN batches ON batch = _batch, (VALUES (interval '30 seconds'), (interval '1 minute')) a (ahead)
        WHERE clock IS NULL OR at >= clock - interval '10 seconds' GROUP BY 1, 2, 3),
    broken AS (
        SELECT DISTINCT ends, patient, name, median
        FROM (SELECT *, sorted[(cardinality(sorted) + 1) / 2] AS median FROM minutes WHERE cardinality(sorted) > 2) v
        JOIN rules r USING (sign) LEFT JOIN medications m USING (patient, drug)
        WHERE median NOT BETWEEN coalesce(low, -1000) AND coalesce(high, 1000)
            AND (r.drug IS NULL OR ends >= given AND ends - given <= lasts))
    SELECT * FROM broken b WHERE (ends - interval '30 seconds', patient, name) NOT IN (SELECT ends, patient, name FROM broken)";

#[test]
fn alerts_follow_from_the_readings_and_the_medication() {
    let mut ward = Example::run("patient_monitoring");
    ward.assert_same("SELECT * FROM alerts", ALERTS);
    // A high median needs four of a minute's six readings, and a low one three.
    let planted = [
        "02:03:00|1|fast pulse",
        "02:06:30|2|slow pulse on a beta blocker",
        "02:08:00|4|slow breathing on an opioid",
        "02:11:00|1|fast pulse",
    ];
    assert_eq!(ward.lines("SELECT at::time, patient, rule FROM alerts ORDER BY _offset"), planted);
    assert!(ward.printed.contains("\n1620,12\n") && ward.printed.contains("\n02:03:00,Abara,"), "{}", ward.printed);
    let overtaken = "SELECT count(*) > 0 FROM (SELECT at, _late AS late, max(at) OVER (ORDER BY _batch \
        GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS clock FROM vitals) v WHERE at < clock AND NOT late";
    assert_eq!(ward.lines(overtaken), ["t"], "some readings come out of order, and count");

    // After a gap, a breach is a new one. Its window stays open until the watermark has passed the end.
    let reading = |time: &str| format!("INSERT INTO vitals VALUES (2, '2024-05-01 {time}', 'pulse', 50)");
    let new = "SELECT at::time, patient, median FROM alerts WHERE _offset > 4";
    for time in ["03:00:00", "03:00:10", "03:00:39", "03:00:29"] {
        ward.execute(&[&reading(time), "CALL sys.drain()"]);
    }
    assert_eq!(ward.lines(new), [""; 0]);
    ward.execute(&[&reading("03:00:40"), "CALL sys.drain()"]);
    assert_eq!(ward.lines(new), ["03:00:30|2|50"]);
}
