//! The protocol's framing. `lsp_server`'s own reader allocates whatever length a header claims.

use std::io::{self, BufRead, Read};

const MAX_HEADER_BYTES: u64 = 8 << 10;
const PREALLOCATED_BYTES: u64 = 1 << 20;
const MAX_BODY_BYTES: u64 = 256 << 20;

pub fn encode(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// The next frame's body, or `None` where the stream ends between frames.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let length = read_header(input)?;
    if length > MAX_BODY_BYTES {
        return Err(malformed(format!(
            "a frame of {length} bytes, over the limit of {} MiB",
            MAX_BODY_BYTES >> 20
        )));
    }
    // Beyond the usual size it grows with the bytes that arrive, not with the claim.
    let mut body = Vec::with_capacity(length.min(PREALLOCATED_BYTES) as usize);
    if (input.take(length).read_to_end(&mut body)? as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(Some(body))
}

fn read_header(input: &mut impl BufRead) -> io::Result<u64> {
    let mut header = input.take(MAX_HEADER_BYTES);
    let mut length = None;
    loop {
        let mut line = Vec::new();
        header.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Err(match header.limit() {
                0 => malformed(format!("a header of more than {MAX_HEADER_BYTES} bytes")),
                _ => io::ErrorKind::UnexpectedEof.into(),
            });
        }
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_end();
        let not_a_header = || malformed(format!("`{line:.80}` in place of a header"));
        if line.is_empty() {
            return length.ok_or_else(|| malformed("a header without Content-Length".into()));
        }
        let (name, value) = line.split_once(':').ok_or_else(not_a_header)?;
        if name.eq_ignore_ascii_case("Content-Length") {
            length = Some(value.trim().parse().map_err(|_| not_a_header())?);
        }
    }
}

fn malformed(what: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_read_one_at_a_time() {
        let bytes =
            [&encode("é".as_bytes())[..], b"content-length:1\r\nContent-Type: x\r\n\r\nb"].concat();
        let mut input = &bytes[..];
        assert_eq!(read(&mut input).unwrap(), Some("é".into()));
        assert_eq!(read(&mut input).unwrap(), Some("b".into()));
        assert_eq!(read(&mut input).unwrap(), None);
    }

    #[test]
    fn fuzz_framing() {
        let examples = [
            "Content-Length: 2\r\n\r\n{}",
            "A: b\r\ncontent-length:1\r\n\r\nxContent-Length: 0\r\n\r\n",
        ];
        refactor_fuzz::bytes(&examples, |mut input| {
            assert_eq!(read(&mut &encode(input)[..]).unwrap().as_deref(), Some(input));
            let whole = input;
            while let Ok(Some(body)) = read(&mut input) {
                assert!(whole[..whole.len() - input.len()].ends_with(&body));
            }
        });
    }

    #[test]
    fn bad_frames_say_what_is_wrong() {
        for (input, expected) in [
            ("Content-Length: 99999999999\r\n\r\n", "over the limit of 256 MiB"),
            ("Content-Length: -1\r\n\r\n", "`Content-Length: -1` in place of a header"),
            ("hello\n", "`hello` in place of a header"),
            ("A: b\r\n\r\n", "without Content-Length"),
            (&"A: b\r\n".repeat(2000), "more than 8192 bytes"),
            ("Content-Length: 5\r\n\r\nab", "unexpected end"),
            ("Content-Le", "unexpected end"),
        ] {
            let error = read(&mut input.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
