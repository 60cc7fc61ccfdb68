//! The form of a model that computes. Every snapshot of the catalog and every plan that has the model shares one.
//!
//! Those may sit in idle connections for long, so the commit that drops or replaces a model empties its slot. No
//! statement is then using it, since each locks the models that it names.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, RwLock};
use weir_functions::ModelSignature;
use weir_link::model::{Hub, ModelFiles, Transformer, Transformers, Work};
use weir_storage::Store;
use weir_types::{Budget, Error, Interrupt, Purpose, Reservation, Result, Type, error};

use super::method::{self, Method, Predictor};
use super::stored::StoredFiles;
use crate::catalog::{Catalog, Model, Training};

/// What it takes to fetch and to load models.
pub struct Models {
    pub(super) hub: Option<Arc<dyn Hub>>,
    transformers: Option<Arc<dyn Transformers>>,
    store: Weak<Store>,
    budget: Budget,
}

#[derive(Default)]
pub struct Slot {
    /// Not set for a model that has been made since the start, which is loaded as it is made.
    models: OnceLock<Arc<Models>>,
    loaded: RwLock<Option<Arc<Loaded>>>,
    /// Of those that want it at once, the first loads it and the rest wait.
    loading: Mutex<()>,
}

pub(super) struct Loaded {
    pub runnable: Runnable,
    pub signature: ModelSignature,
    _memory: Reservation,
}

pub(super) enum Runnable {
    Trained(Box<dyn Predictor>),
    Transformer(Box<dyn Transformer>),
}

impl Models {
    pub fn new(
        hub: Option<Arc<dyn Hub>>,
        transformers: Option<Arc<dyn Transformers>>,
        store: &Arc<Store>,
        budget: &Budget,
    ) -> Arc<Models> {
        Arc::new(Models { hub, transformers, store: Arc::downgrade(store), budget: budget.clone() })
    }

    /// Lets the models of a catalog that has just been recovered load themselves.
    pub fn adopt(self: &Arc<Self>, catalog: &Catalog) {
        for weights in catalog.models().filter_map(|model| model.weights.as_ref()) {
            weights.slot.models.get_or_init(|| self.clone());
        }
    }

    /// Those of these catalogs, to [`Models::free_gone`] after a commit.
    pub fn all_in(catalogs: &[Arc<Catalog>]) -> Vec<Arc<Model>> {
        catalogs.iter().flat_map(|catalog| catalog.models()).cloned().collect()
    }

    pub fn free_gone(store: &Store, models: Vec<Arc<Model>>) {
        for weights in models.iter().filter_map(|it| it.weights.as_ref()).filter(|it| store.table(it.table).is_none()) {
            *weights.slot.loaded.write() = None;
        }
    }

    pub(super) fn transformers(&self) -> Result<&dyn Transformers> {
        self.transformers.as_deref().ok_or_else(|| Error::unsupported("a transformer in this build"))
    }

    /// A transformer, unless there is a `training`.
    pub(super) fn load(
        &self,
        training: Option<&Training>,
        files: &StoredFiles,
        purpose: Purpose,
        interrupt: &Interrupt,
    ) -> Result<Loaded> {
        let mut memory = self.budget.lasting(purpose);
        let Some(training) = training else {
            let runnable =
                Runnable::Transformer(self.transformers()?.load(files, Work { interrupt, memory: &mut memory })?);
            let signature = ModelSignature { inputs: vec![Type::Text], result: Type::Text };
            return Ok(Loaded { runnable, signature, _memory: memory });
        };
        let (method, size) = (Method::of(training)?, files.size(method::FILE).unwrap_or_default() as usize);
        memory.fit(2 * size)?;
        let mut bytes = vec![0; size];
        files.read(method::FILE, 0, &mut bytes)?;
        let predictor = (method.read)(&bytes)?;
        memory.fit(predictor.bytes())?;
        Ok(Loaded { runnable: Runnable::Trained(predictor), signature: (method.signature)(training), _memory: memory })
    }
}

impl Slot {
    pub(super) fn holding(loaded: Loaded) -> Arc<Slot> {
        Arc::new(Slot { loaded: RwLock::new(Some(Arc::new(loaded))), ..Slot::default() })
    }

    pub fn is_loaded(&self) -> bool {
        self.loaded.read().is_some()
    }

    /// If loading fails, the next caller tries again.
    pub(super) fn loaded(&self, model: &Model, interrupt: &Interrupt) -> Result<Arc<Loaded>> {
        let _loading = loop {
            if let Some(loaded) = &*self.loaded.read() {
                return Ok(loaded.clone());
            }
            match self.loading.try_lock_for(Interrupt::POLL) {
                Some(loading) if !self.is_loaded() => break loading,
                _ => interrupt.check()?,
            }
        };
        let gone = || error!(SERIALIZATION_FAILURE, "model \"{}\" has been dropped or replaced meanwhile", model.name);
        let (models, weights) = self.models.get().zip(model.weights.as_ref()).ok_or_else(gone)?;
        let store = models.store.upgrade().ok_or_else(gone)?;
        let table = store.table(weights.table).ok_or_else(gone)?;
        let files =
            StoredFiles::open(table, store.begin(interrupt).latest(), &weights.files, &models.budget, interrupt)?;
        // A live view may be the one that needs it, and there was room for it before the start.
        let loaded = Arc::new(models.load(model.training(), &files, Purpose::View, interrupt)?);
        let mut kept = self.loaded.write();
        *kept = store.table(weights.table).map(|_| loaded.clone());
        Ok(loaded)
    }
}
