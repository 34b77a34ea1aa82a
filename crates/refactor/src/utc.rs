//! Times in the history, as seconds since the Unix epoch.

use jiff::Timestamp;

pub fn now() -> u64 {
    Timestamp::now().as_second().try_into().unwrap_or(0)
}

/// In the form `2024-02-29T13:05:09Z`. A time past the year 9999 stays a number.
pub fn format(seconds: u64) -> String {
    let time = i64::try_from(seconds).ok().and_then(|it| Timestamp::from_second(it).ok());
    time.map_or_else(|| seconds.to_string(), |time| time.to_string())
}

#[cfg(test)]
mod tests {
    use super::format;

    #[test]
    fn any_stored_time_can_be_shown() {
        assert_eq!(format(0), "1970-01-01T00:00:00Z");
        assert_eq!(format(1_709_211_909), "2024-02-29T13:05:09Z");
        assert_eq!(format(u64::MAX), "18446744073709551615");
    }
}
