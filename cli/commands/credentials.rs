use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use mir_ipc::transport::tls::Endpoint;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use time::{Duration, OffsetDateTime};

use crate::error::{CommandError, CommandResult};

const EXAMPLES: &str = "\
It writes server.pem for the daemons, client.pem for their clients, and the public authority.pem.
The authority's private key is discarded. To rotate the credentials, generate a new set.

Examples:
  mirctl credentials secrets --host farm.example.org
  mirctl serve --listen tls:0.0.0.0:7440 --credentials secrets/server.pem
  MIRCTL_CREDENTIALS=secrets/client.pem mirctl --server tls:farm.example.org:7440 status";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Credentials {
    /// A directory that is new or empty
    directory: PathBuf,

    /// A host name or IP address that clients connect to. Repeat the option for several
    #[arg(long, value_name = "HOST", default_values = ["localhost", "127.0.0.1", "::1"], value_parser = parse_host)]
    host: Vec<String>,

    /// The validity period of the certificates, in days
    #[arg(long, value_name = "N", default_value_t = 730, value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
}

impl Credentials {
    pub(crate) fn run(&self) -> CommandResult {
        let files = self
            .issue_certificates()
            .map_err(|error| CommandError::new(format!("cannot generate a certificate: {error}")))?;
        let write_result = write_credential_files(&self.directory, &files);
        write_result.map(|()| 0).map_err(|error| {
            CommandError::new(format!("cannot write credentials to {}: {error}", self.directory.display()))
        })
    }

    fn issue_certificates(&self) -> Result<[(&'static str, String); 3], rcgen::Error> {
        let mut authority = self.make_parameters("mirctl authority", &[])?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, generate_key()?)?;
        // Each certificate has one extended key usage, so that a client cannot impersonate a daemon.
        let issue_leaf_certificate = |name, hosts, purpose| {
            let (mut parameters, key) = (self.make_parameters(name, hosts)?, generate_key()?);
            parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
            parameters.extended_key_usages = vec![purpose];
            parameters.use_authority_key_identifier_extension = true;
            Ok::<_, rcgen::Error>(
                key.serialize_pem() + &parameters.signed_by(&key, &authority)?.pem() + &authority.pem(),
            )
        };
        Ok([
            ("server.pem", issue_leaf_certificate("mirctl daemon", &self.host, ExtendedKeyUsagePurpose::ServerAuth)?),
            ("client.pem", issue_leaf_certificate("mirctl client", &[], ExtendedKeyUsagePurpose::ClientAuth)?),
            ("authority.pem", authority.pem()),
        ])
    }

    fn make_parameters(&self, name: &str, hosts: &[String]) -> Result<CertificateParams, rcgen::Error> {
        let mut parameters = CertificateParams::new(hosts)?;
        parameters.distinguished_name = DistinguishedName::new();
        parameters.distinguished_name.push(DnType::CommonName, name);
        // Allow for clock skew between machines.
        parameters.not_before = OffsetDateTime::now_utc() - Duration::DAY;
        parameters.not_after = OffsetDateTime::now_utc() + Duration::days(self.days.into());
        Ok(parameters)
    }
}

/// Uses P-256: a build performs one handshake per file, and with the default, P-384, it costs more than a cache hit.
fn generate_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

fn parse_host(text: &str) -> Result<String, &'static str> {
    let endpoint = format!("{}:0", text.strip_prefix("*.").unwrap_or(text)).parse::<Endpoint>();
    endpoint
        .map(|_| text.trim_matches(['[', ']']).into())
        .or(Err("expected a host name or an IP address, without a port"))
}

/// Writes all `files` or none. Existing credentials are never overwritten: a running farm may depend on them.
fn write_credential_files(directory: &Path, files: &[(&str, String)]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    if fs::read_dir(directory)?.next().is_some() {
        return Err(io::Error::other("the directory is not empty"));
    }
    let write_file = |(name, text): &(&str, String)| {
        File::options().write(true).create_new(true).mode(0o600).open(directory.join(name))?.write_all(text.as_bytes())
    };
    files.iter().try_for_each(write_file).inspect_err(|_| {
        files.iter().for_each(|(name, _)| drop(fs::remove_file(directory.join(name))));
    })
}
