"""Fills and searches vector stores with their own libraries. It reads one request a line."""

import json
import sys
import traceback

import sqlalchemy
from langchain_core.embeddings import FakeEmbeddings
from langchain_postgres import Column, PGEngine, PGVector, PGVectorStore
from llama_index.core.schema import Document, NodeRelationship, TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.vector_stores import postgres as llama_postgres

# The libraries ask for a model, and are given every vector.
NO_MODEL = FakeEmbeddings(size=1)


def driver(url, name):
    return url.replace("postgresql://", f"postgresql+{name}://")


class LangChainShared:
    def __init__(self, url, collection="docs"):
        engine = sqlalchemy.create_engine(driver(url, "psycopg"), poolclass=sqlalchemy.NullPool)
        self.store = PGVector(NO_MODEL, connection=engine, collection_name=collection)

    def add(self, chunks):
        texts, vectors, metadata = map(list, zip(*chunks, strict=True))
        return self.store.add_embeddings(texts, vectors, metadata)

    def search(self, vector, where=None):
        return len(self.store.similarity_search_by_vector(vector, 10, filter=where))


class LangChain(LangChainShared):
    def __init__(self, url, dimensions, columns=()):
        engine = PGEngine.from_connection_string(
            driver(url, "psycopg"), poolclass=sqlalchemy.NullPool
        )
        plain = sqlalchemy.create_engine(driver(url, "psycopg"), poolclass=sqlalchemy.NullPool)
        if not sqlalchemy.inspect(plain).has_table("docs"):
            typed = [Column(name, "TEXT") for name in columns]
            engine.init_vectorstore_table("docs", dimensions, metadata_columns=typed)
        self.store = PGVectorStore.create_sync(engine, NO_MODEL, "docs", metadata_columns=columns)


class LlamaIndex:
    def __init__(self, url, dimensions, **options):
        self.store = llama_postgres.PGVectorStore.from_params(
            connection_string=driver(url, "psycopg2"),
            async_connection_string=driver(url, "asyncpg"),
            create_engine_kwargs={"poolclass": sqlalchemy.NullPool},
            table_name="docs",
            embed_dim=dimensions,
            **options,
        )

    def add(self, chunks):
        source = {NodeRelationship.SOURCE: Document(text="").as_related_node_info()}
        return self.store.add(
            [
                TextNode(text=text, embedding=vector, metadata=metadata, relationships=source)
                for text, vector, metadata in chunks
            ]
        )

    def search(self, vector, where=None):
        filters = MetadataFilters(filters=[MetadataFilter(**where)]) if where else None
        return len(self.store.query(VectorStoreQuery(vector, 10, filters=filters)).nodes)


LIBRARIES = {"PGVector": LangChainShared, "PGVectorStore": LangChain, "LlamaIndex": LlamaIndex}

if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        try:
            store = LIBRARIES[request["library"]](request["url"], **request["options"])
            reply = {"result": getattr(store, request["action"])(**request["arguments"])}
        except Exception:
            reply = {"error": traceback.format_exc()[-2000:]}
        print(json.dumps(reply), flush=True)
