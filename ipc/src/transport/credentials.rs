//! The private key, certificate chain and trusted CA of one TLS endpoint.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::{env, fmt};

use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::{self, kx_group};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::version::TLS13;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

/// The ALPN name of mirctl's protocol. A peer that does not negotiate it is served HTTP.
pub(super) const ALPN_PROTOCOL: &[u8] = b"mirctl";

/// One PEM file: a private key, its certificate, any intermediate certificates, and last the CA that signs the peers.
pub struct Credentials {
    key: PrivateKeyDer<'static>,
    chain: Vec<CertificateDer<'static>>,
    authority: Arc<RootCertStore>,
}

impl Credentials {
    /// Reads the file that `MIRCTL_CREDENTIALS` names.
    pub fn from_environment() -> io::Result<Self> {
        match env::var_os("MIRCTL_CREDENTIALS").filter(|path| !path.is_empty()) {
            Some(path) => Self::read(path.as_ref()),
            None => Err(io::Error::other("set MIRCTL_CREDENTIALS to a file created by `mirctl credentials`")),
        }
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        // If `path` is mistakenly the PEM text itself, the key must not appear in an error message.
        if path.to_string_lossy().contains("-----") {
            return Err(io::Error::other("expected the path of a credentials file, not PEM text"));
        }
        let credentials = read_secret(path).and_then(|text| Self::parse(&text));
        credentials
            .map_err(|error| io::Error::other(format!("cannot load credentials from {}: {error}", path.display())))
    }

    /// The PEM parser's errors can quote a line of the key, so they are discarded.
    fn parse(text: &[u8]) -> io::Result<Self> {
        let make_error = |message| io::Error::new(ErrorKind::InvalidData, message);
        let key = PrivateKeyDer::from_pem_slice(text).map_err(|_| make_error("no PEM private key found"))?;
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text).collect();
        let mut chain = chain.map_err(|_| make_error("invalid PEM certificate"))?;
        let ca_certificate = chain.pop().filter(|_| !chain.is_empty());
        let mut authority = RootCertStore::empty();
        let ca_certificate = ca_certificate
            .ok_or_else(|| make_error("expected the key's certificate followed by the CA certificate"))?;
        authority.add(ca_certificate).map_err(|_| make_error("invalid CA certificate"))?;
        Ok(Self { key, chain, authority: authority.into() })
    }

    pub(super) fn build_client_config(&self) -> io::Result<Arc<ClientConfig>> {
        let builder = ClientConfig::builder_with_provider(make_crypto_provider()).with_protocol_versions(&[&TLS13]);
        let builder = builder.map_err(make_config_error)?.with_root_certificates(Arc::clone(&self.authority));
        let mut config =
            builder.with_client_auth_cert(self.chain.clone(), self.key.clone_key()).map_err(make_config_error)?;
        config.alpn_protocols = vec![ALPN_PROTOCOL.into()];
        Ok(config.into())
    }

    pub(super) fn build_server_config(&self) -> io::Result<Arc<ServerConfig>> {
        let verifier = WebPkiClientVerifier::builder_with_provider(Arc::clone(&self.authority), make_crypto_provider());
        let builder = ServerConfig::builder_with_provider(make_crypto_provider()).with_protocol_versions(&[&TLS13]);
        let builder =
            builder.map_err(make_config_error)?.with_client_cert_verifier(verifier.build().map_err(make_config_error)?);
        let mut config =
            builder.with_single_cert(self.chain.clone(), self.key.clone_key()).map_err(make_config_error)?;
        config.alpn_protocols = vec![ALPN_PROTOCOL.into(), b"http/1.1".into()];
        // Disables session resumption, so that every connection presents its certificate.
        config.send_tls13_tickets = 0;
        Ok(config.into())
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

/// Reads a key or password file. Fails if it is world-readable or world-writable.
pub fn read_secret(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    if file.metadata()?.mode() & 0o006 != 0 {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is world-accessible; run `chmod o=` on it"));
    }
    file.read_to_end(&mut bytes).map(|_| bytes)
}

#[allow(deprecated, reason = "the post-quantum provider is a large C library that would slow every start-up")]
fn make_crypto_provider() -> Arc<CryptoProvider> {
    // A build performs one handshake per file, and the default first group, P-384, is slower than a cache hit.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    CryptoProvider { kx_groups, ..ring::default_provider() }.into()
}

fn make_config_error(error: impl fmt::Display) -> io::Error {
    io::Error::other(format!("invalid TLS credentials: {error}"))
}
