//! A buffer of a launch file: its type and shape, what it starts with, and what becomes of it.

use std::path::PathBuf;

use super::expression::Variables;
use super::fill::Fill;
use super::npy::Array;
use super::syntax::{BufferKeys, Source, Text, one_or_many};
use crate::InputError;
use crate::number::{Number, Scalar};

/// More than any GPU has.
const MOST_BYTES: u64 = 1 << 38;
/// NumPy's limit before version 2.
const MOST_AXES: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub(crate) name: String,
    pub(crate) scalar: Scalar,
    pub(crate) shape: Vec<u64>,
    pub(crate) contents: Contents,
    /// It is this `__device__` or `__constant__` variable of the code.
    pub(crate) symbol: Option<String>,
    /// The position of the buffer whose address is added to each element.
    pub(crate) points_into: Option<usize>,
    pub(crate) save: Option<PathBuf>,
    /// What it must hold in the end, and within what tolerance.
    pub(crate) expect: Option<(Array, f64)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Generated(Fill),
    File(Array),
}

impl Buffer {
    pub(super) fn read(
        source: &Source<'_>,
        variables: &Variables,
        earlier: &[Self],
        (name, keys): (&Text, &BufferKeys),
    ) -> Result<Self, InputError> {
        let blame = |why: &str| source.error(name, format!("buffer `{}`: {why}", name.get_ref()));
        check_combination(keys).map_err(|why| blame(&why))?;
        let open = |path: &String| Array::open(&source.beside(path));
        let file = source.optional(&keys.file, open)?;
        let scalar = source.optional(&keys.r#type, |name| Scalar::named(name))?;
        let scalar = (scalar.or(file.as_ref().map(|file| file.scalar)))
            .ok_or_else(|| blame("give its `type`, such as \"f32\", or a `file`"))?;
        let element = |value| scalar.admit(variables.number(value)?);
        let listed = keys.values.as_ref().map(|values| {
            values.get_ref().iter().map(|value| source.read(value, element)).collect()
        });
        let listed: Option<Vec<Number>> = listed.transpose()?;

        let size = |size| variables.count(size, 1..=MOST_BYTES);
        let shape =
            source.optional(&keys.shape, |shape| one_or_many(shape).iter().map(size).collect())?;
        let shape: Vec<u64> = (shape.or(file.as_ref().map(|file| file.shape.clone())))
            .or(listed.as_ref().map(|listed| vec![listed.len() as u64]))
            .ok_or_else(|| {
                blame("give its `shape`: the number of elements, or one for each axis")
            })?;
        let count = shape.iter().copied().fold(1, u64::saturating_mul);
        if !(1..=MOST_BYTES / scalar.bytes() as u64).contains(&count) || shape.len() > MOST_AXES {
            return Err(blame(&format!(
                "the shape {shape:?} must come to between one element and 256 GiB, in {MOST_AXES} axes at most"
            )));
        }
        let same_size = |array: Array| match array.count() {
            elements if elements == count => Ok(array),
            elements => Err(blame(&format!(
                "it has {count} elements and {} has {elements}; make them agree",
                array.path.display()
            ))),
        };

        let contents = match (file, listed, source.optional(&keys.value, element)?) {
            (Some(file), ..) => Contents::File(same_size(file)?),
            (_, Some(listed), _) if listed.len() as u64 > count => {
                return Err(blame(&format!(
                    "it has {count} elements, which is fewer than its `values`"
                )));
            }
            (_, Some(listed), _) => Contents::Generated(Fill::Listed(listed)),
            (.., Some(value)) => Contents::Generated(Fill::Constant(value)),
            _ => Contents::Generated(Fill::read(source, variables, (name, keys), scalar)?),
        };
        let tolerance = source.optional(&keys.tolerance, |tolerance| {
            let tolerance = Some(variables.number(tolerance)?.float()).filter(|&t| t >= 0.0);
            tolerance.ok_or("a tolerance is zero or more".into())
        })?;
        let expect = source.optional(&keys.expect, open)?.map(same_size).transpose()?;
        let points_into = source.optional(&keys.points_into, |target| {
            let position = earlier.iter().position(|own| own.name == *target);
            position.filter(|_| scalar == Scalar::Unsigned(8)).ok_or(format!(
                "pointers into `{target}` need the type \"u64\", and must come after that buffer"
            ))
        })?;
        Ok(Self {
            points_into,
            name: name.get_ref().clone(),
            scalar,
            shape,
            contents,
            symbol: keys.symbol.as_ref().map(|symbol| symbol.get_ref().clone()),
            save: keys.save.as_ref().map(|path| source.beside(path.get_ref())),
            expect: expect.map(|array| (array, tolerance.unwrap_or(default_tolerance(scalar)))),
        })
    }

    pub(crate) fn count(&self) -> u64 {
        self.shape.iter().product()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.count() * self.scalar.bytes() as u64
    }

    /// How many of the first elements come from the host. The rest are zero.
    pub(crate) fn copied_count(&self) -> u64 {
        match &self.contents {
            Contents::Generated(Fill::Listed(first)) if self.points_into.is_none() => {
                first.len() as u64
            }
            _ => self.count(),
        }
    }

    /// The files that it reads.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Array> {
        let file = match &self.contents {
            Contents::File(array) => Some(array),
            Contents::Generated(_) => None,
        };
        file.into_iter().chain(self.expect.iter().map(|(array, _)| array))
    }

    /// The bytes with which `count` elements start, from `first` on.
    pub(crate) fn initial(&self, first: u64, count: usize) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; count * self.scalar.bytes()];
        let elements = (first..).zip(bytes.chunks_exact_mut(self.scalar.bytes()));
        match &self.contents {
            Contents::Generated(fill) => {
                elements.for_each(|(index, element)| self.scalar.store(fill.at(index), element));
            }
            Contents::File(array) if array.scalar == self.scalar => {
                return array.read(first, count);
            }
            Contents::File(array) => {
                let stored = array.read(first, count)?;
                for ((index, to), from) in elements.zip(stored.chunks_exact(array.scalar.bytes())) {
                    let number = self.scalar.admit(array.scalar.load(from));
                    let blame = |why| format!("{}: element {index}: {why}", array.path.display());
                    self.scalar.store(number.map_err(blame)?, to);
                }
            }
        }
        Ok(bytes)
    }
}

/// Allows for a sum in another order.
fn default_tolerance(scalar: Scalar) -> f64 {
    match scalar {
        Scalar::Signed(_) | Scalar::Unsigned(_) => 0.0,
        Scalar::F16 | Scalar::Bf16 => 1e-2,
        Scalar::F32 => 1e-4,
        Scalar::F64 => 1e-10,
    }
}

/// No key may be ignored.
fn check_combination(keys: &BufferKeys) -> Result<(), String> {
    let origins =
        [keys.file.is_some(), keys.values.is_some(), keys.value.is_some(), keys.fill.is_some()];
    if origins.into_iter().filter(|&given| given).count() > 1 {
        return Err("give only one of `file`, `values`, `value` and `fill`".into());
    }
    if keys.tolerance.is_some() && keys.expect.is_none() {
        return Err("`tolerance` goes with `expect`".into());
    }
    let fill = keys.fill.as_ref().map_or("zero", |fill| fill.get_ref());
    let settings: [(_, _, &[&str]); 8] = [
        ("min", &keys.min, &["random", "walk"]),
        ("max", &keys.max, &["random", "walk"]),
        ("mean", &keys.mean, &["normal"]),
        ("deviation", &keys.deviation, &["normal", "walk"]),
        ("seed", &keys.seed, &["random", "normal", "walk"]),
        ("start", &keys.start, &["ramp"]),
        ("step", &keys.step, &["ramp"]),
        ("modulo", &keys.modulo, &["ramp"]),
    ];
    let stray = settings.iter().find(|(_, value, fills)| value.is_some() && !fills.contains(&fill));
    stray.map_or(Ok(()), |(key, _, fills)| {
        Err(format!("`{key}` goes with `fill = \"{}\"`", fills[0]))
    })
}
