//! SM versions.

use std::fmt;
use std::str::FromStr;

use crate::Pc;

/// An SM version that code is compiled for, such as `sm_86`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Arch(u8);

const KNOWN: [u8; 15] = [60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 120, 121];

impl Arch {
    /// Volta.
    pub const SM70: Self = Self(70);
    /// Turing.
    pub const SM75: Self = Self(75);
    /// Ampere GA100.
    pub const SM80: Self = Self(80);
    /// Ampere GA10x.
    pub const SM86: Self = Self(86);
    /// Ada.
    pub const SM89: Self = Self(89);
    /// Hopper.
    pub const SM90: Self = Self(90);
    /// Blackwell for data centres.
    pub const SM100: Self = Self(100);
    /// Blackwell for GeForce and workstations.
    pub const SM120: Self = Self(120);

    /// The architecture with this number (86 for `sm_86`), or a message that lists the known ones.
    pub fn new(version: u32) -> Result<Self, String> {
        match KNOWN.iter().find(|&&known| u32::from(known) == version) {
            Some(&known) => Ok(Self(known)),
            None => {
                let known = KNOWN.map(|known| Self(known).to_string()).join(", ");
                Err(format!("sm_{version} is not a supported architecture; use one of {known}"))
            }
        }
    }

    /// The same for a constant.
    ///
    /// # Panics
    /// If the number is not that of a supported architecture.
    pub const fn known(version: u8) -> Self {
        let mut position = 0;
        while KNOWN[position] != version {
            position += 1;
        }
        Self(version)
    }

    /// The number in a name such as `sm_86`, `sm_90a` or `sm_120f`, supported or not.
    pub(crate) fn version_in(name: &str) -> Result<u32, String> {
        let digits = name.strip_prefix("sm_").map(|rest| rest.trim_end_matches(['a', 'f']));
        let version = digits.and_then(|digits| digits.parse().ok());
        version.ok_or_else(|| format!("expected a name such as sm_86, found `{name}`"))
    }

    /// 86 for `sm_86`.
    pub fn version(self) -> u32 {
        self.0.into()
    }

    /// The family's name, in lower case.
    pub fn generation(self) -> &'static str {
        match self.0 {
            ..70 => "pascal",
            70..75 => "volta",
            75..80 => "turing",
            80..89 => "ampere",
            89 => "ada",
            90..100 => "hopper",
            100.. => "blackwell",
        }
    }

    /// How many instructions precede `pc` in its function.
    ///
    /// Instructions take 16 bytes from Volta on. Pascal packs three of 8 bytes behind each
    /// control word.
    pub fn position(self, pc: Pc) -> u32 {
        if self >= Self::SM70 { pc.0 / 16 } else { (pc.0 / 8 - pc.0 / 32).saturating_sub(1) }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("sm_{}", self.0))
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::new(Self::version_in(text)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pascal_positions_skip_control_words() {
        let pascal = Arch::new(61).unwrap();
        let positions = [0x8, 0x10, 0x18, 0x28, 0x30].map(|pc| pascal.position(Pc(pc)));
        assert_eq!(positions, [0, 1, 2, 3, 4]);
        assert_eq!(Arch::SM86.position(Pc(0x30)), 3);
    }

    #[test]
    fn names_parse_and_unknown_versions_list_the_known() {
        assert_eq!("sm_90a".parse(), Ok(Arch::SM90));
        assert!(Arch::new(999).unwrap_err().contains("sm_90, sm_100"));
    }
}
