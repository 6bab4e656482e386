//! The user's own jobs, which a comparison runs besides those that it generates.

use std::path::PathBuf;

use spirel_core::binary::Binary;
use spirel_run::Setup;
use spirel_run::equiv::GivenJob;
use spirel_run::job::file::{Files, JobFile};

use crate::diagnostic::Result;
use crate::host::SharedHost;
use crate::source::TextFile;

/// The text of a job file, and the folder of the files that it names.
#[derive(Clone, Debug)]
pub(crate) struct JobText {
    pub text: TextFile,
    pub folder: PathBuf,
}

impl JobText {
    /// The job for the valid module `original`, and for `variant` if that is known. What `chosen` sets wins over the file.
    pub fn read(
        &self,
        original: &Binary<'_>,
        variant: Option<&Binary<'_>>,
        chosen: &Setup,
        host: &SharedHost,
    ) -> Result<GivenJob> {
        let (folder, host) = (self.folder.clone(), host.clone());
        let files = Files::new(move |path| host.read_file(&folder.join(path)));
        self.text.parse(|text| JobFile::parse(text, files)?.given(original, variant, chosen))
    }
}
