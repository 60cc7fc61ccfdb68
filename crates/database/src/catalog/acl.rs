//! An access control list: who has granted what to whom, on one object or column.
//!
//! Each grant rests on its grantor's grant option, and the chain ends at the owner, who always has every option. When
//! a role loses the last of its options for a privilege, the grants that it has made go too. A grant that would close
//! a circle is refused, or the circle would hold itself up.

use weir_plan::ObjectId;
use weir_types::{AclItem, Privileges, Result, Value, error};

use super::{Catalog, EVERYONE};

/// No two grants have the same grantee and grantor, and none is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Acl(pub Vec<Grant>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    pub grantee: ObjectId,
    pub grantor: ObjectId,
    pub privileges: Privileges,
    /// Those that the grantee may grant in turn.
    pub options: Privileges,
}

impl Grant {
    pub fn plain(grantee: ObjectId, grantor: ObjectId, privileges: Privileges) -> Grant {
        Grant { grantee, grantor, privileges, options: Privileges::NONE }
    }
}

impl Acl {
    /// The privileges and the options that are granted to any of these roles, or to everyone.
    pub fn held(&self, roles: &[ObjectId]) -> (Privileges, Privileges) {
        let grants = self.0.iter().filter(|grant| grant.grantee == EVERYONE || roles.contains(&grant.grantee));
        grants.fold(Default::default(), |(all, options), grant| (all | grant.privileges, options | grant.options))
    }

    /// Every role that it names, perhaps more than once.
    pub fn roles(&self) -> impl Iterator<Item = ObjectId> {
        self.0.iter().flat_map(|grant| [grant.grantee, grant.grantor]).filter(|role| *role != EVERYONE)
    }

    /// Adds a grant, with no questions asked.
    pub fn merge(&mut self, grant: Grant) {
        match self.find(&grant) {
            Some(known) => {
                known.privileges |= grant.privileges;
                known.options |= grant.options;
            }
            None if grant.privileges.is_empty() => {}
            None => self.0.push(grant),
        }
    }

    pub fn grant(&mut self, grant: Grant, owner: ObjectId, catalog: &Catalog) -> Result<()> {
        if !grant.options.is_empty() && grant.grantee == EVERYONE {
            return Err(error!(INVALID_GRANT_OPERATION, "grant options can only be granted to roles"));
        }
        if !grant.options.is_empty() && grant.grantor != owner {
            let mut without = self.clone();
            for held in self.0.iter().filter(|held| held.grantee == grant.grantee) {
                without.revoke(*held, owner, true, catalog)?;
            }
            if !without.options(grant.grantor, owner, catalog).contains(grant.options) {
                return Err(error!(
                    INVALID_GRANT_OPERATION,
                    "grant options cannot be granted back to your own grantor"
                ));
            }
        }
        self.merge(grant);
        Ok(())
    }

    /// Takes away the privileges and the options of `grant`, and with `cascade` all that rested on them.
    pub fn revoke(&mut self, grant: Grant, owner: ObjectId, cascade: bool, catalog: &Catalog) -> Result<()> {
        let mut waiting = vec![grant];
        while let Some(taken) = waiting.pop() {
            let Some(known) = self.find(&taken) else { continue };
            let lost = known.options & (taken.options | taken.privileges);
            (known.privileges, known.options) = (known.privileges - taken.privileges, known.options - lost);
            self.0.retain(|grant| !grant.privileges.is_empty());
            let lost = lost - self.options(taken.grantee, owner, catalog);
            let resting = self.0.iter().filter(|it| it.grantor == taken.grantee && it.privileges.intersects(lost));
            waiting.extend(resting.map(|it| Grant::plain(it.grantee, it.grantor, lost)));
            if !waiting.is_empty() && !cascade {
                return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "dependent privileges exist")
                    .with_hint("Use CASCADE to revoke them too."));
            }
        }
        Ok(())
    }

    /// The new owner takes the old one's place in every grant.
    pub fn change_owner(&mut self, old: ObjectId, new: ObjectId) {
        let changed = |role| if role == old { new } else { role };
        for grant in std::mem::take(&mut self.0) {
            self.merge(Grant { grantee: changed(grant.grantee), grantor: changed(grant.grantor), ..grant });
        }
    }

    /// As an `aclitem[]`.
    pub fn value(&self, catalog: &Catalog) -> Value {
        let item = |&Grant { grantee, grantor, privileges, options }: &Grant| {
            let [grantee, grantor] = [grantee, grantor].map(|role| catalog.role_name(role).to_owned());
            Value::from(AclItem { grantee, grantor, privileges, options }.to_string())
        };
        Value::Array(self.0.iter().map(item).collect())
    }

    fn options(&self, role: ObjectId, owner: ObjectId, catalog: &Catalog) -> Privileges {
        if catalog.acts_as(role, owner) { Privileges::ALL } else { self.held(&catalog.groups(role, true)).1 }
    }

    fn find(&mut self, like: &Grant) -> Option<&mut Grant> {
        self.0.iter_mut().find(|grant| (grant.grantee, grant.grantor) == (like.grantee, like.grantor))
    }
}
