//! Doubly linked lists of entities, with constant-time insertion and removal.

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use cranelift_entity::{EntityRef, SecondaryMap};

/// Creates a map with `len` default entries. Growing a map by one entry at a time is slow.
pub(super) fn create_filled_map<K: EntityRef, V: Clone + Default>(len: usize) -> SecondaryMap<K, V> {
    let mut map = SecondaryMap::new();
    map.resize(len);
    map
}

/// The head and tail of one list.
#[derive(Clone, Copy, Debug)]
pub(super) struct List<K: ReservedValue> {
    pub(super) first: PackedOption<K>,
    pub(super) last: PackedOption<K>,
}

impl<K: ReservedValue> Default for List<K> {
    fn default() -> Self {
        Self { first: None.into(), last: None.into() }
    }
}

/// The neighbours of every entity of one kind. An entity is in at most one list.
#[derive(Clone, Debug)]
pub(super) struct Links<K: EntityRef + ReservedValue> {
    /// `first` is the previous entity and `last` the next.
    neighbours: SecondaryMap<K, List<K>>,
}

impl<K: EntityRef + ReservedValue> Links<K> {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self { neighbours: create_filled_map(capacity) }
    }

    pub(super) fn reserve(&mut self, len: usize) {
        self.neighbours.resize(len.max(self.neighbours.iter().len()));
    }

    #[inline]
    pub(super) fn previous(&self, key: K) -> Option<K> {
        self.neighbours[key].first.expand()
    }

    #[inline]
    pub(super) fn next(&self, key: K) -> Option<K> {
        self.neighbours[key].last.expand()
    }

    /// Inserts `key` before `before`, or at the end.
    #[inline]
    pub(super) fn insert(&mut self, list: &mut List<K>, key: K, before: Option<K>) {
        let previous = before.map_or(list.last.expand(), |before| self.previous(before));
        self.neighbours[key] = List { first: previous.into(), last: before.into() };
        *previous.map_or(&mut list.first, |previous| &mut self.neighbours[previous].last) = key.into();
        *before.map_or(&mut list.last, |before| &mut self.neighbours[before].first) = key.into();
    }

    pub(super) fn remove(&mut self, list: &mut List<K>, key: K) {
        let List { first: previous, last: next } = std::mem::take(&mut self.neighbours[key]);
        *previous.expand().map_or(&mut list.first, |previous| &mut self.neighbours[previous].last) = next;
        *next.expand().map_or(&mut list.last, |next| &mut self.neighbours[next].first) = previous;
    }

    /// Moves all of `other` to the end of `list`.
    pub(super) fn append(&mut self, list: &mut List<K>, other: List<K>) {
        let Some(first) = other.first.expand() else { return };
        self.neighbours[first].first = list.last;
        *list.last.expand().map_or(&mut list.first, |last| &mut self.neighbours[last].last) = other.first;
        list.last = other.last;
    }

    #[inline]
    pub(super) fn iter(&self, rest: List<K>) -> Iter<'_, K> {
        Iter { links: self, rest }
    }
}

#[derive(Clone)]
pub(super) struct Iter<'l, K: EntityRef + ReservedValue> {
    links: &'l Links<K>,
    rest: List<K>,
}

impl<K: EntityRef + ReservedValue> Iterator for Iter<'_, K> {
    type Item = K;

    #[inline]
    fn next(&mut self) -> Option<K> {
        let key = self.rest.first.expand()?;
        if self.rest.first == self.rest.last {
            self.rest = List::default();
        } else {
            self.rest.first = self.links.next(key).into();
        }
        Some(key)
    }
}

impl<K: EntityRef + ReservedValue> DoubleEndedIterator for Iter<'_, K> {
    #[inline]
    fn next_back(&mut self) -> Option<K> {
        let key = self.rest.last.expand()?;
        if self.rest.first == self.rest.last {
            self.rest = List::default();
        } else {
            self.rest.last = self.links.previous(key).into();
        }
        Some(key)
    }
}
