//! The state of one MCP connection, and the dispatch of its calls. Everything here may block.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use refactor_engine::request::{Call, Options};
use refactor_engine::{Error, find_root};
use refactor_process::{Budget, Environment};
use rmcp::model::{CallToolResult, Tool};

use super::arguments::{Job, ToolCall};
use super::clients::LateWrites;
use super::paging::PageStore;
use super::reply::Reply;
use super::tools::ExtraTool;
use super::{Settings, exec, root, tools};
use crate::client::Client;
use crate::outcome;
use crate::workspace::Workspace;

pub struct Connection {
    pub tools: Vec<Tool>,
    pub defaults: Options,
    settings: Settings,
    folder: PathBuf,
    environment: Environment,
    author: String,
    pages: PageStore,
    late: LateWrites,
}

impl Connection {
    pub fn new(folder: PathBuf, settings: Settings, defaults: Options) -> Self {
        let environment = Environment::current();
        let unique = RandomState::new().hash_one(std::process::id()) >> 32;
        let author =
            format!("{}-{unique:08x}", environment.get("REFACTOR_AUTHOR").unwrap_or("mcp"));
        let tools = tools::list(settings.exec);
        let pages = PageStore::default();
        Self {
            tools,
            defaults,
            settings,
            folder,
            environment,
            author,
            pages,
            late: LateWrites::default(),
        }
    }

    pub fn tool(&self, name: &str) -> Result<&Tool, String> {
        self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            if name == "exec" {
                return "`exec` is offered only by `refactor mcp --exec`".to_owned();
            }
            let names: Vec<_> = self.tools.iter().map(|tool| &*tool.name).collect();
            format!("unknown tool `{name}`; the tools are {}", names.join(", "))
        })
    }

    /// A note for the model, if the paths in replies and in arguments have different bases.
    pub fn note_on_paths(&self) -> Option<String> {
        let root = find_root(&self.folder).ok().filter(|root| *root != self.folder)?;
        let (folder, root) = (self.folder.display(), root.display());
        Some(format!(
            "\nGive paths absolute or relative to {folder}. Paths in replies are relative to {root}."
        ))
    }

    pub fn answer(&self, tool_call: ToolCall, budget: &Budget) -> CallToolResult {
        match self.reply(tool_call, budget) {
            Ok(reply) => reply.into_result(self.settings.text_only),
            Err(error) => self.refuse(error),
        }
    }

    pub fn refuse(&self, error: Error) -> CallToolResult {
        let reply = Reply::of(outcome::failed(error), &self.pages);
        reply.into_result(self.settings.text_only)
    }

    fn reply(
        &self,
        ToolCall { job, options, root }: ToolCall,
        budget: &Budget,
    ) -> Result<Reply, Error> {
        budget.check()?;
        let environment = self.environment.clone();
        let folder = root::select(&self.folder, root.as_deref(), budget)?;
        let client = Client::new(Workspace::around(&folder, &environment)?);
        let report = match job {
            Job::Request(request) => {
                let author = Some(self.author.clone());
                client
                    .call(Call { request: *request, options, folder, author, environment }, budget)
            }
            Job::ExtraTool(ExtraTool::Status {}) => client.status(budget)?,
            Job::ExtraTool(ExtraTool::Doctor {}) => client.doctor(&environment, budget),
            Job::ExtraTool(ExtraTool::More { id }) => return Reply::more(&id, &self.pages),
            Job::ExtraTool(ExtraTool::Exec { command }) => {
                let result = exec::run(&client, &folder, &command, &options, budget)?;
                return Ok(Reply::of_command(result, &self.pages));
            }
        };
        Ok(Reply::of(self.late.pass(report, budget), &self.pages))
    }
}
