//! What `--stats` says of each loop that the software pipeliner meets.

mod support;

#[test]
fn each_loop_has_its_interval_or_a_reason() {
    let input = include_str!("../../../tests/filetests/hexagon/pipeline.ll");
    let mut remarks = String::new();
    for function in input.split("; ---\n") {
        let run = support::run(["-mtriple=hexagon-unknown-linux-musl", "--stats"], function.as_bytes());
        remarks.extend(run.stderr.split_inclusive('\n').filter(|line| line.starts_with("modulo-schedule: ")));
    }
    insta::assert_snapshot!(remarks);
}
