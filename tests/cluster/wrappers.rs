//! A group value may stand behind any pointer. `tests/ui/wrapper_methods.rs` has what does not compile.

use std::{cell::RefCell, ops::Deref, rc::Rc, sync::Arc};

use keyschema::redis::command;

use crate::typed::Owned;

struct Account<T>(T);

impl<T> Deref for Account<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Account<T> {
    /// It has a family's name, which matters only to a call that uses that name.
    fn list(&self) -> bool {
        true
    }
}

#[test]
fn pointers_and_wrappers_give_the_groups_keys() {
    let mut group = Owned::new("a");
    let expected = redis::cmd("DEL").arg(group.text(1)).arg(group.hash(2)).get_packed_command();
    macro_rules! through {
        ($($pointer:expr),*) => {$({
            let value = $pointer;
            assert_eq!(command!(DEL(value.text(1), value.hash(2))).get_packed_command(), expected);
        })*};
    }
    let cell = RefCell::new(&group);
    through!(group.clone(), &group, &&group, Box::new(&group), Rc::new(group.clone()), cell.borrow());
    through!(Account(group.clone()), Account(&group), Arc::new(Account(Arc::new(group.clone()))), &mut group);
    assert!(Account(&group).list());
}
