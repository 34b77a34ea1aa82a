//! rmcp's own client, against the real language server.

use std::process::Stdio;

use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use serde_json::{Value, json};
use tokio::net::unix::pipe;

use super::host::text_of;
use crate::processes::HANG;
use crate::project::{Project, binary};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![a_verified_rename_and_a_refusal_with_and_without_the_handshake]
}

fn a_verified_rename_and_a_refusal_with_and_without_the_handshake() {
    let project = Project::with_callers(1);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let discover =
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    for lifecycle in [ClientLifecycleMode::Initialize, discover] {
        let mut command = project.command(binary());
        let mut server = command.arg("mcp").stderr(Stdio::inherit()).spawn().unwrap();
        let (input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let conversation = async {
            let output = pipe::Receiver::from_owned_fd(output.into()).unwrap();
            let input = pipe::Sender::from_owned_fd(input.into()).unwrap();
            tokio::time::timeout(HANG, converse(&project, (output, input), lifecycle)).await
        };
        runtime.block_on(conversation).unwrap();
        assert!(server.wait().unwrap().success());
    }
}

async fn converse(
    project: &Project,
    pipes: (pipe::Receiver, pipe::Sender),
    lifecycle: ClientLifecycleMode,
) {
    let client = ().serve_with_lifecycle(pipes, lifecycle).await.unwrap();
    let tools = client.list_all_tools().await.unwrap();
    let hints = |name| json!(tools.iter().find(|tool| tool.name == name).map(|it| &it.annotations));
    assert_eq!(hints("refs")["readOnlyHint"], true);
    assert_eq!(hints("delete"), json!({"openWorldHint": false}));
    assert_eq!(hints("exec"), Value::Null);

    let call = async |tool: &'static str, arguments: Value| {
        let arguments = arguments.as_object().unwrap().clone();
        json!(
            client
                .call_tool(CallToolRequestParams::new(tool).with_arguments(arguments))
                .await
                .unwrap()
        )
    };
    let (before, original) = (project.tree(), super::read(project, "src/m0.rs"));
    let broken = json!({"path": "src/lib.rs", "old": "weigh()", "new": "weigh("});
    let refused = call("edit", broken).await;
    assert_eq!(refused["isError"], true);
    assert_eq!(refused["structuredContent"]["error"]["kind"], "syntax");
    assert!(text_of(&refused).contains(r#"allow: ["syntax"]"#), "{refused}");

    let rename = json!({"symbol": "weigh", "new_name": "estimate", "verify": "compile"});
    let renamed = call("rename", rename).await;
    assert!(text_of(&renamed).contains("compile passed"), "{renamed}");
    assert!(super::read(project, "src/m0.rs").contains("crate::estimate()"));
    assert_eq!(
        call("undo", json!({"id": renamed["structuredContent"]["id"]})).await["structuredContent"]
            ["status"],
        "applied"
    );
    project.assert_tree(&before);

    project.write(
        "src/m0.rs",
        "fn weigh() {}\n#[macro_export]\nmacro_rules! m { ($x:ident) => { $x::weigh() } }\n",
    );
    let unsure = call("rename", json!({"symbol": "crate::weigh", "new_name": "estimate"})).await;
    let advice = text_of(&unsure);
    assert!(advice.contains(r#"with unresolved: "keep""#) && !advice.contains("--"), "{advice}");
    project.write("src/m0.rs", original);
    client.cancel().await.unwrap();
}
