//! The client for the shared cache's Redis or Valkey server.

use std::fmt;
use std::time::Duration;

use redis::{ClientTlsConfig, ConnectionAddr, IntoConnectionInfo, RedisResult, TlsCertificates};

pub(super) const NETWORK_TIMEOUT: Duration = Duration::from_secs(2);

/// The address, credentials and entry expiry of the shared cache.
#[derive(Clone)]
pub struct SharedCache {
    client: redis::Client,
    pub(super) expiry: Duration,
}

/// The contents of the credential files for the server.
#[derive(Default)]
#[expect(missing_debug_implementations, reason = "it holds secrets")]
pub struct SharedCacheAccess {
    pub password: Option<String>,
    /// The CA certificate for the server, as PEM. The default is the system's trust store.
    pub authority: Option<Vec<u8>>,
    /// The client certificate and its private key, as PEM.
    pub identity: Option<Vec<u8>>,
}

/// No message quotes the URL, which may contain a password.
#[derive(Debug, thiserror::Error)]
pub enum SharedCacheConfigError {
    #[error("expected redis://HOST:PORT or rediss://HOST:PORT")]
    InvalidUrl,
    #[error("command lines are visible to all users; pass the password in a file")]
    PasswordInUrl,
    #[error("certificate verification cannot be disabled")]
    InsecureTls,
    #[error("a certificate or key is not valid PEM")]
    InvalidPem,
    #[error("certificates require a rediss:// URL")]
    CertificatesWithoutTls,
    #[error(transparent)]
    Redis(#[from] redis::RedisError),
}

impl SharedCache {
    /// Validates the settings. It does not connect.
    pub fn new(url: &str, access: SharedCacheAccess, expiry: Duration) -> Result<Self, SharedCacheConfigError> {
        let info = url.into_connection_info().or(Err(SharedCacheConfigError::InvalidUrl))?;
        let mut settings = info.redis_settings().clone().set_skip_set_lib_name();
        if settings.password().is_some() {
            return Err(SharedCacheConfigError::PasswordInUrl);
        }
        if let Some(password) = access.password {
            settings = settings.set_password(password);
        }
        let info = info.set_redis_settings(settings);
        let client = match info.addr() {
            ConnectionAddr::TcpTls { insecure: true, .. } => return Err(SharedCacheConfigError::InsecureTls),
            ConnectionAddr::TcpTls { .. } => {
                let client_tls =
                    access.identity.map(|pem| ClientTlsConfig { client_cert: pem.clone(), client_key: pem });
                let certificates = TlsCertificates { client_tls, root_cert: access.authority };
                redis::Client::build_with_tls(info, certificates).or(Err(SharedCacheConfigError::InvalidPem))?
            }
            _ if access.authority.is_some() || access.identity.is_some() => {
                return Err(SharedCacheConfigError::CertificatesWithoutTls);
            }
            _ => redis::Client::open(info)?,
        };
        Ok(Self { client, expiry })
    }

    fn connect(&self) -> RedisResult<redis::Connection> {
        let connection = self.client.get_connection_with_timeout(NETWORK_TIMEOUT)?;
        connection.set_read_timeout(Some(NETWORK_TIMEOUT))?;
        connection.set_write_timeout(Some(NETWORK_TIMEOUT))?;
        Ok(connection)
    }

    /// Retries once on a new connection if `cached_connection` fails, because the server may have restarted.
    pub(super) fn query<T: redis::FromRedisValue>(
        &self,
        cached_connection: &mut Option<redis::Connection>,
        commands: &redis::Pipeline,
    ) -> RedisResult<T> {
        let mut attempt = cached_connection.take().map(|mut connection| (commands.query(&mut connection), connection));
        attempt.take_if(|(response, _)| response.as_ref().is_err_and(|error| !error.is_timeout()));
        let query_on_new_connection =
            || self.connect().map(|mut connection| (commands.query(&mut connection), connection));
        let (response, connection) = attempt.map_or_else(query_on_new_connection, Ok)?;
        *cached_connection = response.is_ok().then_some(connection);
        response
    }
}

impl fmt::Debug for SharedCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedCache({})", self.client.get_connection_info().addr())
    }
}
