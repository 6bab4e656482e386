//! Serialises keys and formats by their names, so that a job can be sent to another process.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Format;
use crate::Key;

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Key, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(|()| D::Error::custom("this is no key"))
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.name())
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Format, D::Error> {
        Format::named(&String::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("this is no format"))
    }
}
