//! Files that someone else saves after a change is planned and before it is written.

use serde_json::json;

use crate::project::Project;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![a_use_saved_during_the_checks_stops_a_move_a_signature_and_a_batch]
}

/// None of these changes a name, so only the plan's own list of names can lead to the new use.
fn a_use_saved_during_the_checks_stops_a_move_a_signature_and_a_batch() {
    const IDLE: &str = "pub fn call() {}\n";
    const CALLER: &str = "pub fn call() { crate::weigh(1, 2); }\n";
    let project = Project::with_callers(0);
    project
        .write("src/lib.rs", "pub mod late;\npub mod scale {}\npub fn weigh(_a: u8, _b: u8) {}\n");
    project.write("src/late.rs", IDLE);
    // A checker runs among the checks, so it can do the saving at exactly that time.
    let (saved, late) = (project.aside("saved"), project.path("src/late.rs"));
    let checker = json!(["sh", "-c", "cp \"$0\" \"$1\"", saved, late]);
    project.write(
        "refactor.toml",
        format!("verify = \"analyzer\"\n[checkers]\n\"*.rs\" = {checker}\n"),
    );
    let before = project.tree();
    project.write("src/late.rs", CALLER);
    let with_caller = project.tree();

    std::fs::write(&saved, CALLER).unwrap();
    let steps = json!([{"op": "move", "symbol": "weigh", "to": "crate::scale"}]).to_string();
    let move_it = ["move", "weigh", "--to", "crate::scale"];
    let commands: [(&[&str], &str); 3] =
        [(&move_it, ""), (&["signature", "weigh", "--order", "_b,_a"], ""), (&["batch"], &steps)];
    for (arguments, input) in commands {
        before.restore(&project.world);
        let finished = project.start(arguments, input.as_bytes()).finish();
        finished.refused("stale", 4).said("src/late.rs changed while");
        project.assert_tree(&with_caller);
    }

    before.restore(&project.world);
    std::fs::write(&saved, "pub fn unrelated() {}\n").unwrap();
    project.run(&move_it).exited(0);
}
