//! Inputs that a caller gives as bytes or as arrays. They win over the file's contents, under whichever name.

use std::collections::BTreeMap;
use std::sync::Arc;

use spirel_core::{Diagnostic, Result};

use super::{GIVEN_TWICE, JobFile, find, takes_input};
use crate::job::array::{self, GivenMember};
use crate::job::refuse;
use crate::{Data, Interface, Key, Resource, Role};

/// All that is given under one name.
#[derive(Debug, Default)]
pub(super) struct Supplied {
    bytes: Option<Arc<Vec<u8>>>,
    members: Vec<GivenMember>,
}

impl Supplied {
    /// Where the entry point has no such `resource`, arrays have no layout, and only bytes are kept.
    fn contents(&self, interface: &Interface, resource: Option<&Resource>) -> Result<Option<Data>> {
        let Some(bytes) = &self.bytes else {
            return resource.map(|resource| array::scatter(interface, resource, &self.members)).transpose();
        };
        match resource.map(|resource| resource.role) {
            _ if !self.members.is_empty() => Err(refuse("it is given both as bytes and as an array")),
            Some(Role::Image { .. }) => Err(refuse("it is an image, and bytes have no size and no format")),
            Some(Role::Sampler { .. }) => Err(refuse("it is a sampler, and has no contents")),
            _ => Ok(Some(Data::Bytes(bytes.to_vec()))),
        }
    }
}

impl JobFile {
    /// Gives the input called `name` these bytes. The file can then give that input only a sampler and links.
    pub fn set_input(&mut self, name: &str, bytes: Arc<Vec<u8>>) {
        self.supplied.entry(name.into()).or_default().bytes = Some(bytes);
    }

    /// The same for the values of one of its members.
    pub fn set_array(&mut self, name: &str, member: GivenMember) {
        self.supplied.entry(name.into()).or_default().members.push(member);
    }

    pub(super) fn supplied_contents(&self, interface: &Interface) -> Result<BTreeMap<Key, Data>> {
        let mut all = BTreeMap::new();
        for (name, supplied) in &self.supplied {
            let about = |error: Diagnostic| refuse(format!("the input `{name}`: {}", error.message()));
            // A combined image comes before its sampler.
            let resource = find(interface, name, takes_input)?.first().copied();
            let key = resource.map(|resource| resource.key).or(name.parse().ok());
            if let Some((key, data)) = key.zip(supplied.contents(interface, resource).map_err(about)?)
                && all.insert(key, data).is_some()
            {
                return Err(about(refuse(GIVEN_TWICE)));
            }
        }
        Ok(all)
    }
}
