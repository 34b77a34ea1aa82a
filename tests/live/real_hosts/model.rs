//! A scripted model on loopback. It runs in a network namespace that has nothing else, so that the
//! host which it starts can reach nothing else.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::channel;

use serde_json::Value;

pub const FLAG: &str = "--scripted-model";
pub const ADDRESS: &str = "127.0.0.1:8080";

/// Stdin has the events of each reply; the last reply is repeated. Runs `command`, and prints the
/// last request, which holds the whole conversation.
pub fn main(command: &[String]) -> ExitCode {
    let replies: Vec<Vec<Value>> = serde_json::from_reader(std::io::stdin()).unwrap();
    assert!(Command::new("ip").args(["link", "set", "lo", "up"]).status().unwrap().success());
    let (listener, (sender, requests)) = (TcpListener::bind(ADDRESS).unwrap(), channel());
    std::thread::spawn(move || {
        for (index, stream) in listener.incoming().enumerate() {
            let mut stream = stream.unwrap();
            sender.send(body(&stream)).unwrap();
            let events = replies[index.min(replies.len() - 1)].iter();
            let events: String = events.map(|it| format!("data: {it}\n\n")).collect();
            let head = "HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
            stream.write_all(format!("{head}{events}").as_bytes()).unwrap();
        }
    });
    let run = |words: &[String]| {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).stdout(std::io::stderr()).status().unwrap()
    };
    let status = run(command);
    run(&["refactor", "stop"].map(String::from));
    println!("{}", requests.try_iter().last().unwrap_or_default());
    ExitCode::from(u8::from(!status.success()))
}

fn body(stream: &TcpStream) -> String {
    let mut reader = BufReader::new(stream);
    let headers = (&mut reader).lines().map(Result::unwrap).take_while(|it| !it.is_empty());
    let length =
        |header: String| header.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
    let (length, mut body) = (headers.filter_map(length).last(), String::new());
    reader.take(length.unwrap_or_default()).read_to_string(&mut body).unwrap();
    body
}
