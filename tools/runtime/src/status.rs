//! `cudaError_t`, and the other ways in which a call can fail.

use std::io;

/// The number and the name of an error, and our words for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status(pub(crate) u32, pub(crate) &'static str, pub(crate) &'static str);

macro_rules! statuses {
    ($($constant:ident $number:literal $name:literal $words:literal;)+) => {
        $(pub(crate) const $constant: Status = Status($number, $name, $words);)+
        const ALL: &[Status] = &[$($constant),+];
    };
}

statuses! {
    SUCCESS 0 "cudaSuccess" "no error";
    INVALID_VALUE 1 "cudaErrorInvalidValue" "invalid argument";
    OUT_OF_MEMORY 2 "cudaErrorMemoryAllocation" "out of memory";
    INVALID_CONFIGURATION 9 "cudaErrorInvalidConfiguration" "invalid configuration argument";
    INVALID_SYMBOL 13 "cudaErrorInvalidSymbol" "invalid device symbol";
    INVALID_DIRECTION 21 "cudaErrorInvalidMemcpyDirection" "invalid copy direction";
    MISSING_CONFIGURATION 52 "cudaErrorMissingConfiguration" "the launch is not configured";
    INVALID_FUNCTION 98 "cudaErrorInvalidDeviceFunction" "invalid device function";
    INVALID_DEVICE 101 "cudaErrorInvalidDevice" "invalid device ordinal";
    INVALID_HANDLE 400 "cudaErrorInvalidResourceHandle" "invalid resource handle";
    OUT_OF_RESOURCES 701 "cudaErrorLaunchOutOfResources" "too many resources requested for launch";
    COOPERATIVE_TOO_LARGE 720 "cudaErrorCooperativeLaunchTooLarge" "too many blocks in cooperative launch";
    NOT_SUPPORTED 801 "cudaErrorNotSupported" "operation not supported";
    INVALID_CLUSTER 912 "cudaErrorInvalidClusterSize" "invalid cluster size";
}

impl Status {
    pub(crate) fn numbered(number: u32) -> Self {
        let unknown = Self(number, "unrecognized error code", "unrecognized error code");
        ALL.iter().copied().find(|own| own.0 == number).unwrap_or(unknown)
    }
}

pub(crate) enum Failure {
    /// A real GPU would refuse it too, and the program goes on.
    Refused(Status),
    /// We do not implement this. The program gets an error, and the run gives no cycles.
    Lacking(String),
    /// The program has died, or was given up by the stand-in library.
    Gone,
    /// The run ends here.
    Fatal(anyhow::Error),
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) fn require(holds: bool, otherwise: Status) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self::Refused(status)
    }
}

impl From<io::Error> for Failure {
    fn from(_: io::Error) -> Self {
        Self::Gone
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<cyclewarp_exec::Error> for Failure {
    fn from(error: cyclewarp_exec::Error) -> Self {
        Self::Fatal(error.into())
    }
}
